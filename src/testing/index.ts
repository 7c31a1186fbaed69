export { ControlPlaneUnavailableError } from "./control-plane/binaries.js";
export {
  startControlPlane,
  type ControlPlane,
  type ControlPlaneOptions,
} from "./control-plane/control-plane.js";
export type { CrdSource } from "./control-plane/crds.js";
export type { PodState } from "./control-plane/pod-status.js";
export type { PodSelector, WorkloadOptions } from "./control-plane/simulated-node.js";
export { startFaultProxy, type FaultProxy } from "./proxy/fault-proxy.js";
export type { Fault, FaultHook, FaultRule } from "./proxy/faults.js";
export type { ProxiedRequest, RequestFilter } from "./proxy/requests.js";
export type { Watches } from "./proxy/watches.js";
export type { ClientStubs } from "./offline/client-stubs.js";
export type { RunHandlersOptions, RunHandlersResult } from "./offline/options.js";
export { runHandlers } from "./offline/run-handlers.js";
export { crashTest } from "./crash/crash-test.js";
export type { CrashTestOptions, CrashTestResult, CrashTestRun } from "./crash/options.js";
