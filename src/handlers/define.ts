import type { BackoffRange } from "../base/backoff.js";
import { milliseconds, unitWarning, type Duration } from "../base/duration.js";
import { isList, own, valueAt } from "../base/json.js";
import { checkOptions } from "../base/options.js";
import type { Kind } from "../schema/kind.js";
import type { Stored } from "../schema/object.js";
import type { Schema } from "../schema/schema.js";
import { describeHandler, isHandler, type Definition } from "./definition.js";
import { parseField, type Fields } from "./field-path.js";
import { optionNamesOf, type CommonOptions } from "./options.js";
import { isKind } from "./scope.js";

/** The options of every handler type at once, with the kind's types left out. */
export interface AnyOptions
  extends
    CommonOptions,
    Partial<Pick<Definition, "into" | "when" | "done" | "owns" | "reads" | "optional" | "onError">> {
  readonly field?: Fields;
  readonly every?: Duration;
  readonly idle?: Duration;
  readonly initialDelay?: Duration;
  readonly creationGrace?: Duration;
}

/** Checks a handler's options now, so that a mistake stops the program at the line that made it. */
export function defineHandler(
  kind: Kind,
  type: Definition["type"],
  options: AnyOptions,
  run: Definition["run"],
): Definition {
  checkOptions<object>(`${kind.kind}.${type}`, options, optionNamesOf(type));
  const id = options.id ?? options.into;
  if (!id) throw new TypeError(`${kind.kind}.${type} needs an id, or an \`into\` field to take it from.`);
  try {
    check(type, options, run);
    return { type, id, kind, run, ...withDefaults(kind["~descriptor"].schema, type, { ...options, id }) };
  } catch (error) {
    if (error instanceof TypeError)
      error.message = `${describeHandler({ kind, type, id })}: ${error.message}`;
    throw error;
  }
}

function check(type: Definition["type"], options: AnyOptions, run: unknown): void {
  const { owns = [], reads = [], after = [], formerIds = [], retries = 0, every } = options;
  const requirements: [boolean, string][] = [
    [typeof run === "function", "its second argument must be a function."],
    [
      [owns, reads].every((kinds) => isList(kinds) && kinds.every(isKind)),
      "`owns` and `reads` must be lists of generated classes.",
    ],
    [isList(after) && after.every(isHandler), "`after` must be a list of handlers, not of their ids."],
    [isList(formerIds), "`formerIds` must be a list of ids."],
    [retries >= 0, "`retries` must be 0 or more."],
    [type !== "timer" || every !== undefined, "a timer needs `every`."],
    [every === undefined || milliseconds(every, "every") > 0, "`every` must be more than 0."],
    [!options.prune || owns.length > 0, "`prune` needs the kinds to prune in `owns`."],
    [type !== "onEvent" || after.length === 0, "it runs for every event, so it cannot have `after`."],
    [type !== "onEvent" || retries === 0, "it is never retried, so it cannot have `retries`."],
  ];
  for (const [met, message] of requirements) if (!met) throw new TypeError(message);
}

function withDefaults(
  schema: Schema,
  type: Definition["type"],
  options: AnyOptions & { readonly id: string },
): Omit<Definition, "type" | "id" | "kind" | "run"> {
  const { into, field, every } = options;
  const fields = field === undefined ? [] : [field].flat();
  const target = into === undefined ? undefined : statusField(schema, into);
  const doneField = type === "onCreate" && !options.done && showsSuccess(into, target) ? into : undefined;
  return {
    key: `${type}/${options.id}`,
    formerKeys: (options.formerIds ?? []).map((id) => `${type}/${id}`),
    into,
    fields: fields.length === 0 ? undefined : fields.map((path) => parseField(schema, path)),
    loneField: typeof field === "string",
    labels: options.labels,
    annotations: options.annotations,
    when: options.when,
    done: doneField === undefined ? options.done : (object) => isSet(object, doneField),
    doneField,
    after: (options.after ?? []) as readonly Definition[],
    owns: options.owns ?? [],
    reads: options.reads ?? [],
    retries: type === "onEvent" ? 0 : (options.retries ?? Infinity),
    backoff: backoffRange(options.backoff),
    timeout: milliseconds(options.timeout ?? (type === "daemon" ? "30s" : "5m"), "timeout"),
    every: every === undefined ? undefined : milliseconds(every, "every"),
    idle: milliseconds(options.idle ?? 0, "idle"),
    initialDelay: milliseconds(options.initialDelay ?? 0, "initialDelay"),
    optional: options.optional ?? false,
    prune: options.prune ?? false,
    onError: options.onError,
    warnings: unitWarnings(options),
  };
}

function unitWarnings({ every, idle, initialDelay, timeout, creationGrace, backoff }: AnyOptions): string[] {
  const waits = typeof backoff === "object" ? { "backoff.max": backoff.max } : { backoff };
  const durations = Object.entries({ every, idle, initialDelay, timeout, creationGrace, ...waits });
  return durations.flatMap(([name, duration]) => unitWarning(duration, name) ?? []);
}

/** The schema of one status field, or undefined if the server would prune it. */
export function findStatusField(root: Schema, name: string): Schema | undefined {
  const member = (schema: Schema | undefined, key: string): Schema | undefined => {
    const { properties, additionalProperties, preserveUnknown } = schema ?? {};
    if (typeof additionalProperties === "object") return additionalProperties;
    return (
      own(properties, key) ??
      (preserveUnknown || additionalProperties ? { preserveUnknown: true } : undefined)
    );
  };
  return member(member(root, "status"), name);
}

function statusField(root: Schema, name: string): Schema {
  const schema = findStatusField(root, name);
  if (!schema) throw new TypeError(`into: status.${name} is not in the schema.`);
  return schema;
}

/** Conditions are shared, and a default is there before any handler ran, so neither shows that it did. */
function showsSuccess(into: string | undefined, target: Schema | undefined): boolean {
  return into !== undefined && !/conditions$/i.test(into) && target?.default === undefined;
}

function isSet(object: Stored, field: string): boolean {
  return (valueAt(object, ["status", field]) ?? undefined) !== undefined;
}

function backoffRange(backoff: CommonOptions["backoff"] = {}): BackoffRange {
  const { initial = "1s", max } = typeof backoff === "object" ? backoff : { initial: backoff, max: backoff };
  const first = milliseconds(initial, "backoff");
  return { initial: first, max: max === undefined ? Math.max(first, 300_000) : milliseconds(max, "backoff") };
}
