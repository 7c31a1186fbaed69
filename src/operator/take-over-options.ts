import { isList } from "../base/json.js";
import { checkOptions } from "../base/options.js";
import { finalizerName } from "../core/annotation.js";
import { noFormerOperator, type FormerOperator } from "../core/take-over.js";
import type { Definition } from "../handlers/definition.js";

/** What the operator that handled these objects before has left on them. Stop it before this one starts. */
export interface TakeOverOptions {
  /** They arm all delete handlers, and go once ours is on or those have succeeded. Default: none. */
  readonly finalizers?: readonly string[] | undefined;
  /** Their fields on a child become those of the handler that applies it. Default: none. */
  readonly fieldManagers?: readonly string[] | undefined;
  /** Starts each `onUpdate` from the state that Kopf last handled. Default: Kopf's annotations are not read. */
  readonly kopf?:
    | {
        /** The ids of the `onCreate` handlers that count as done where Kopf had finished. Default: none. */
        readonly handled?: readonly string[] | undefined;
        /** That of Kopf's annotations. Default: `kopf.zalando.org`. */
        readonly prefix?: string | undefined;
      }
    | undefined;
}

/** The garbage collector acts on these, and so must be the one to remove them. */
const collectorsFinalizers = ["orphan", "foregroundDeletion"];

export function defineFormerOperator(
  operator: string,
  handlers: readonly Definition[],
  options: TakeOverOptions | undefined,
): FormerOperator {
  if (options === undefined) return noFormerOperator;
  checkOptions("takeOverFrom", options, { finalizers: true, fieldManagers: true, kopf: true });
  const { finalizers = [], fieldManagers = [], kopf } = options;
  if (kopf !== undefined) checkOptions("takeOverFrom.kopf", kopf, { handled: true, prefix: true });
  const { handled = [], prefix = "kopf.zalando.org" } = kopf ?? {};

  checkNames("finalizers", finalizers, "is not a former operator's", (name) =>
    collectorsFinalizers.includes(name),
  );
  // Ours arms only the delete handlers whose filters have passed, so the two must be told apart.
  checkNames(
    "finalizers",
    finalizers,
    `is this operator's own finalizer too; give the operator another name, such as "operator.${operator}"`,
    (name) => name === finalizerName(operator),
  );
  checkNames("fieldManagers", fieldManagers, "is a handler's own; to rename one, use `formerIds`", (name) =>
    name.startsWith(`${operator}/`),
  );
  checkNames(
    "kopf.handled",
    handled,
    "is not the id of an onCreate handler",
    (name) => !handlers.some(({ type, id }) => type === "onCreate" && id === name),
  );
  return { finalizers, fieldManagers, kopf: kopf && { handled, prefix } };
}

function checkNames(option: string, names: unknown, fault: string, isWrong: (name: string) => boolean): void {
  if (!isList(names) || !names.every((name) => typeof name === "string"))
    throw new TypeError(`takeOverFrom.${option} must be a list of names.`);
  const wrong = names.find(isWrong);
  if (wrong !== undefined) throw new TypeError(`takeOverFrom.${option}: ${JSON.stringify(wrong)} ${fault}.`);
}
