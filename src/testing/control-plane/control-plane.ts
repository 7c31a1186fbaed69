import { tmpdir } from "node:os";
import { join } from "node:path";
import { checkOptions } from "../../base/options.js";
import { Client } from "../../client/client.js";
import type { Operator } from "../../operator/operator.js";
import type { Ref } from "../../schema/object.js";
import { tetheredDirectory } from "../tether.js";
import { kubeConfigFor } from "./accounts.js";
import { findBinaries } from "./binaries.js";
import { installCrds, type CrdSource } from "./crds.js";
import { kubeConfigForOperator } from "./operator-account.js";
import type { PodState } from "./pod-status.js";
import { Servers } from "./servers.js";
import { checkWorkloads, SimulatedNode, type PodSelector, type WorkloadOptions } from "./simulated-node.js";

/** The options of `startControlPlane`. */
export interface ControlPlaneOptions {
  /** CRDs to install before it is handed over. Default: none. */
  readonly crds?: CrdSource | readonly CrdSource[] | undefined;
  /**
   * Such as `"1.30"` or `"1.34.3"`. Default: CRDKIT_KUBERNETES_VERSION; without that, whatever is in
   * KUBEBUILDER_ASSETS or on PATH, or else 1.34.
   */
  readonly version?: string | undefined;
  /**
   * Delete the dependents of deleted owners and the contents of deleted namespaces. The collector takes up to
   * 40 s to notice a CRD that is installed later, so give yours in `crds`. Default: false.
   */
  readonly garbageCollection?: boolean | undefined;
  /**
   * Run Kubernetes' controllers for Deployments, StatefulSets, Jobs and the like, and one simulated Node, on which
   * long-running Pods become ready and Jobs' Pods succeed. It includes `garbageCollection`. Default: false.
   */
  readonly workloads?: boolean | WorkloadOptions | undefined;
}

/** A real etcd and kube-apiserver on loopback. It has no kubelet, so no container ever runs. */
export interface ControlPlane {
  /** The Kubernetes version, such as `1.34.3`. */
  readonly version: string;
  /** The path of an administrator's kubeconfig file. */
  readonly kubeConfig: string;
  /** An administrator's client. */
  readonly client: Client;
  /** Creates or updates CRDs, and resolves once they are served. */
  installCrds(crds: CrdSource | readonly CrdSource[]): Promise<void>;
  /** Kills the API server, awaits `whileDown`, and resolves once a new one is ready on the same port and data. */
  restartApiServer(whileDown?: () => unknown): Promise<void>;
  /** The path of a kubeconfig for this ServiceAccount, which is created if need be. It has only the rights you bind. */
  kubeConfigFor(serviceAccount: Ref): Promise<string>;
  /**
   * The path of a kubeconfig with exactly the rights that `crdkit manifests` gives this operator, for a
   * ServiceAccount in `namespace` (default: `default`). The namespaces that its roles are in are created.
   */
  kubeConfigForOperator(operator: Operator, namespace?: string): Promise<string>;
  /**
   * Changes one Pod. It waits for one that matches, has not ended and is not in that state yet, so a second call
   * reaches the next replica, or the Pod's replacement. It needs `workloads`.
   */
  setPodState(pod: PodSelector, state: PodState): Promise<void>;
  /**
   * Ends the servers and deletes their data. The same happens when this process ends, however it ends.
   * If `workloads.pods` has thrown, it then rejects with that error.
   */
  stop(): Promise<void>;
}

/**
 * Starts a control plane for tests. Its programs come from KUBEBUILDER_ASSETS or PATH, or else are installed
 * once into the user's cache, from conda-forge or from the controller-tools envtest release.
 *
 * @throws ControlPlaneUnavailableError if they cannot be had.
 */
export async function startControlPlane(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
  checkOptions("startControlPlane", options, {
    crds: true,
    version: true,
    garbageCollection: true,
    workloads: true,
  });
  const workloads = checkWorkloads(options.workloads);
  const binaries = await findBinaries(workloads ? { ...options, garbageCollection: true } : options);
  const directory = await tetheredDirectory(join(tmpdir(), "crdkit-control-plane-"));
  const servers = new Servers(binaries, directory.path);
  const { kubeConfig } = servers;
  const client = new Client({ kubeConfig });
  const node = workloads && new SimulatedNode(kubeConfig, workloads);
  let stopping: Promise<void> | undefined;
  const stop = async (): Promise<void> => {
    await Promise.all([node?.stop(), client.close(), servers.stop()]);
    await directory.remove();
    if (node?.failure) throw node.failure;
  };

  const plane: ControlPlane = {
    version: binaries.version,
    kubeConfig,
    client,
    installCrds: (crds) => installCrds(client, crds),
    kubeConfigFor: (serviceAccount) => kubeConfigFor(kubeConfig, serviceAccount),
    kubeConfigForOperator: (operator, namespace) => kubeConfigForOperator(kubeConfig, operator, namespace),
    async restartApiServer(whileDown) {
      await servers.stopApiServer();
      try {
        await whileDown?.();
      } finally {
        if (stopping === undefined) await servers.startApiServer();
      }
    },
    async setPodState(pod, state) {
      if (!node) throw new Error("setPodState needs a control plane that was started with `workloads`.");
      await node.setPodState(pod, state);
    },
    stop: () => (stopping ??= stop()),
  };

  try {
    await servers.start();
    await plane.installCrds(options.crds ?? []);
    await node?.start();
    await servers.startControllers(node !== undefined);
    return plane;
  } catch (error) {
    await plane.stop();
    throw error;
  }
}
