import type { Logger } from "../../base/logger.js";
import type { TransportObserver } from "../../client/transport.js";
import type { Engine } from "../../engine/engine.js";
import type { Observer } from "../../engine/cluster.js";
import type { Coordinator } from "../coordination/coordinator.js";
import type { OperatorDefinition } from "../definition.js";

/** The running operator, as monitoring sees it. */
export interface Subject {
  readonly definition: OperatorDefinition;
  readonly log: Logger;
  readonly engine: Engine;
  /** Undefined without coordination, and early in the start. */
  readonly coordinator: Coordinator | undefined;
  readonly webhookPort: { readonly serving: boolean };
  readonly phase: "starting" | "running" | "stopping";
  /** The engine and the transport call whichever methods this has been given, so those unused cost nothing. */
  readonly observer: Observer & TransportObserver;
}

/** Adds a wrapper around each run, outside any that is already there. */
export function wrapRuns(observer: Observer, outer: NonNullable<Observer["around"]>): void {
  const inner = observer.around;
  observer.around = inner ? (run, call) => outer(run, () => inner(run, call)) : outer;
}
