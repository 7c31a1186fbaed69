// Some options are carried out by further handlers, so that they get retries, timeouts and a finalizer like any other.
import type { Definition } from "./definition.js";

/** The handlers that go with those of one kind. */
export function companionsOf(handlers: readonly Definition[]): Definition[] {
  const externals = externalCleanups(handlers);
  const deleteHandlers = [...handlers.filter(({ type }) => type === "onDelete"), ...externals];
  return [
    ...handlers.filter(({ prune }) => prune === "always").map(sweepOf),
    ...externals,
    // The garbage collector can follow a cluster-scoped owner anywhere.
    ...handlers
      .filter(({ ownsElsewhere, kind }) => ownsElsewhere.length > 0 && kind.namespaced)
      .map((handler) => childCleanupOf(handler, deleteHandlers)),
  ];
}

/** A handler with the filters and the kinds of another, and none of its behaviour. */
function companion(handler: Definition, changes: Partial<Definition> & Pick<Definition, "run">): Definition {
  const timing = { every: undefined, schedule: undefined, idle: 0, initialDelay: 0, retries: Infinity };
  const result = { into: undefined, done: undefined, doneField: undefined, onError: undefined };
  const rest = {
    variant: undefined,
    cleanup: undefined,
    after: [],
    prune: false,
    optional: false,
    warnings: [],
  };
  return { ...handler, ...timing, ...result, ...rest, concurrency: Infinity, ...changes };
}

/** Applies nothing, and so prunes all, while the handler's filters do not pass. The shared key names the children. */
function sweepOf(handler: Definition): Definition {
  return companion(handler, { type: "reconcile", variant: "sweep", prune: true, run: () => {} });
}

/** It comes last, since the other delete handlers may need those children, or apply more. */
function childCleanupOf(handler: Definition, after: readonly Definition[]): Definition {
  const keyOf = (key: string): string => `onDelete/${key}/elsewhere`;
  return companion(handler, {
    type: "onDelete",
    key: keyOf(handler.key),
    formerKeys: handler.formerKeys.map(keyOf),
    after,
    run: (_context, control) => control.removeChildrenElsewhere(),
  });
}

/** External things are removed in reverse: each after all that were made `after` it. */
function externalCleanups(handlers: readonly Definition[]): Definition[] {
  const made = new Map<Definition, Definition>();
  const later = (handler: Definition): Definition[] =>
    handlers.filter(({ after }) => after.includes(handler)).flatMap((next) => cleanupOf(next) ?? later(next));
  const cleanupOf = (handler: Definition): Definition | undefined => {
    if (handler.cleanup && !made.has(handler))
      made.set(handler, { ...handler.cleanup, after: later(handler) });
    return made.get(handler);
  };
  return handlers.toReversed().flatMap((handler) => cleanupOf(handler) ?? []);
}
