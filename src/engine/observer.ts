import type { Handler } from "../handlers/options.js";
import type { Descriptor } from "../schema/kind.js";
import type { Ending, Run } from "./run/run.js";

export type ObservedRun = Readonly<Pick<Run, "handler" | "object" | "attempt" | "interrupted">>;

/** Told what handlers and watches do. Its methods must not throw. */
export interface Observer {
  /** Surrounds one run of a handler. It must make the call at once, and pass its ending on. */
  around?: (run: ObservedRun, call: () => Promise<Ending>) => Promise<Ending>;
  /** The handler threw, timed out, or returned a result that cannot be stored. */
  failed?(handler: Handler, error: Error, final: boolean): void;
  /** A watch was opened. `recovered` says that the one before it failed. */
  watching?(kind: Descriptor, recovered: boolean): void;
}
