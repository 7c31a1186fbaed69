import { own } from "../base/json.js";
import { toError } from "../base/to-error.js";
import type { Definition } from "../handlers/definition.js";
import { inScope } from "../handlers/scope.js";
import { matchesLabels, type LabelFilter } from "../schema/labels.js";
import type { Stored } from "../schema/object.js";
import { lacksSpec } from "./spec.js";
import type { HandledKind, View } from "./state.js";

/** Why a handler's filters do not pass. */
export interface Mismatch {
  readonly reason: string;
  /** It is `when`, whose answer may change with the clock. */
  readonly byPredicate?: true;
  /** It is no filter that says no: the installed CRD would lose the handler's result. */
  readonly stopped?: true;
  /** Something is amiss, which the log should say. */
  readonly warning?: Warning;
}

export interface Warning {
  readonly message: string;
  readonly error?: Error;
}

const noSpec = "the object has no spec, and its schema requires fields there; handlers wait for it";

export function mismatch(
  kind: HandledKind,
  view: View,
  handler: Definition,
  object: Stored,
): Mismatch | undefined {
  const found = failingFilter(kind, view, handler, object);
  if (handler.variant !== "sweep") return found;
  // A filter that could not be evaluated has not said no.
  return found && !found.warning
    ? undefined
    : { reason: "the filters of the handler that it prunes for still pass" };
}

function failingFilter(
  kind: HandledKind,
  view: View,
  handler: Definition,
  object: Stored,
): Mismatch | undefined {
  const { metadata } = object;
  const scope = kind.scopes.get(handler)!;
  if (view.isStopped(handler))
    return { reason: `the installed CRD has no status.${handler.into}`, stopped: true };
  const wrong =
    wrongEntry("label", scope.labels, metadata.labels) ??
    wrongEntry("label", handler.labels, metadata.labels) ??
    wrongEntry("annotation", handler.annotations, metadata.annotations);
  if (wrong) return { reason: wrong };
  if (scope.namespaces && !inScope(scope, object))
    return { reason: `namespace ${metadata.namespace} is not among its namespaces` };
  // The key, not the type: an external handler's clean-up is promised a spec like the rest of it.
  if (lacksSpec(kind.descriptor, object) && !/^on(Delete|Event)\//.test(handler.key))
    return { reason: noSpec, warning: { message: noSpec } };

  const { when } = handler;
  const answer = !when || ask(handler, "when", () => when({ object, ...view.reads(handler) }));
  if (answer === true) return undefined;
  if (answer === false) return { reason: "`when` is false", byPredicate: true };
  return { reason: answer.message, byPredicate: true, warning: answer };
}

/** Whether the handler's `done` holds. */
export function isDone(handler: Definition, object: Stored): boolean | Warning {
  const { done } = handler;
  return done !== undefined && ask(handler, "done", () => done(object));
}

/** An annotation's value is not shown, as it may be long or secret. */
function wrongEntry(
  what: "label" | "annotation",
  filter: LabelFilter | undefined,
  entries: Readonly<Record<string, string>> | undefined,
): string | undefined {
  if (!filter) return undefined;
  const key = Object.keys(filter).find((name) => !matchesLabels({ [name]: filter[name]! }, entries));
  if (key === undefined) return undefined;
  const value = own(entries, key);
  const wanted = filter[key]!;
  const values = typeof wanted === "boolean" ? [] : [wanted].flat().map((one) => JSON.stringify(one));
  const needs = wanted === true ? "" : `, and must be ${wanted === false ? "absent" : values.join(" or ")}`;
  if (value === undefined) return `${what} ${key} is not set${needs}`;
  return `${what} ${key} ${what === "label" ? `is ${JSON.stringify(value)}` : "has another value"}${needs}`;
}

function ask(handler: Definition, option: string, predicate: () => unknown): boolean | Warning {
  try {
    const answer = predicate();
    if (!(answer instanceof Promise)) return Boolean(answer);
    answer.catch(() => {});
    throw new TypeError("it returned a promise, but must be synchronous");
  } catch (thrown) {
    return {
      message: `\`${option}\` of handler "${handler.id}" threw, and counts as false`,
      error: toError(thrown),
    };
  }
}
