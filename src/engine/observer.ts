import type { Handler } from "../handlers/options.js";

/** Told what handlers do. Its methods must not throw. */
export interface Observer {
  /** The handler threw, timed out, or returned a result that cannot be stored. */
  failed?(handler: Handler, error: Error, final: boolean): void;
}
