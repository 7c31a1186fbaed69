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
import { parseSchedule } from "./schedule.js";
import { isKind, isOnDemand, kindId } from "./scope.js";

/** The options of every handler type at once, with the kind's types left out. */
export interface AnyOptions
  extends
    CommonOptions,
    Partial<
      Pick<
        Definition,
        "into" | "when" | "done" | "owns" | "ownsElsewhere" | "recreate" | "reads" | "optional" | "onError"
      >
    > {
  readonly field?: Fields;
  readonly every?: Duration;
  readonly cron?: string;
  readonly timeZone?: string;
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
    if (isOnDemand(kind))
      throw new TypeError("a handled kind is cached whole. Narrow it with `where`, not `onDemand`.");
    check(type, options, run);
    checkChildren(type, options);
    return { type, id, kind, run, ...withDefaults(kind["~descriptor"].schema, type, { ...options, id }) };
  } catch (error) {
    if (error instanceof TypeError)
      error.message = `${describeHandler({ kind, type, id })}: ${error.message}`;
    throw error;
  }
}

function check(type: Definition["type"], options: AnyOptions, run: unknown): void {
  const { owns = [], ownsElsewhere = [], recreate = [], reads = [], after = [], formerIds = [] } = options;
  const { retries = 0, concurrency = 1, every, cron } = options;
  const requirements: [boolean, string][] = [
    [typeof run === "function", "its second argument must be a function."],
    [
      [owns, reads].every((kinds) => isList(kinds) && kinds.every(isKind)),
      "`owns` and `reads` must be lists of generated classes.",
    ],
    [
      [ownsElsewhere, recreate].every((kinds) => isList(kinds) && kinds.every(isKind)),
      "`ownsElsewhere` and `recreate` must be lists of generated classes.",
    ],
    [isList(after) && after.every(isHandler), "`after` must be a list of handlers, not of their ids."],
    [isList(formerIds), "`formerIds` must be a list of ids."],
    [retries >= 0, "`retries` must be 0 or more."],
    [Number.isInteger(concurrency) && concurrency >= 1, "`concurrency` must be 1 or more."],
    [type !== "timer" || (every ?? cron) !== undefined, "a timer needs `every` or `cron`."],
    [
      cron === undefined || (every ?? options.initialDelay) === undefined,
      "`cron` says when it runs, so it cannot have `every` or `initialDelay`.",
    ],
    [cron !== undefined || options.timeZone === undefined, "`timeZone` goes with `cron`."],
    [every === undefined || milliseconds(every, "every") > 0, "`every` must be more than 0."],
    [type !== "onEvent" || after.length === 0, "it runs for every event, so it cannot have `after`."],
    [type !== "onEvent" || retries === 0, "it is never retried, so it cannot have `retries`."],
  ];
  for (const [met, message] of requirements) if (!met) throw new TypeError(message);
}

/** Deleting one of these deletes what users have stored. */
const neverRecreated = [
  "v1/PersistentVolumeClaim",
  "v1/PersistentVolume",
  "v1/Namespace",
  "apiextensions.k8s.io/v1/CustomResourceDefinition",
];

export function holdsData(kind: Pick<Kind, "apiVersion" | "kind">): boolean {
  return neverRecreated.includes(kindId(kind));
}

function checkChildren(type: Definition["type"], options: AnyOptions): void {
  const { owns = [], ownsElsewhere = [], recreate = [], prune, cron } = options;
  const owned = [...owns, ...ownsElsewhere].map(kindId);
  const [unowned, precious] = [
    recreate.find((kind) => !owned.includes(kindId(kind))),
    recreate.find(holdsData),
  ];
  const requirements: [boolean, string][] = [
    [typeof prune !== "string" || prune === "always", '`prune` must be true, false or "always".'],
    [!prune || owned.length > 0, "`prune` needs the kinds to prune in `owns`."],
    [
      !prune || cron === undefined,
      "with `cron`, `prune` would delete what the earlier runs made. Delete old children in a reconcile handler.",
    ],
    [
      prune !== "always" || !["onDelete", "onEvent"].includes(type),
      'it cannot have `prune: "always"`, as it does not run while its filters pass. Use reconcile.',
    ],
    [!unowned, `\`recreate\` names ${unowned?.kind}, which is not in \`owns\`.`],
    [
      !precious,
      `a ${precious?.kind} is never recreated, since that would delete its data. Take it out of \`recreate\`.`,
    ],
    [
      recreate.length === 0 || !["onEvent", "daemon"].includes(type),
      "it cannot wait for a child to go, so it cannot have `recreate`.",
    ],
    [
      ownsElsewhere.length === 0 || type !== "onEvent",
      "it may run before the finalizer is on, so it cannot have `ownsElsewhere`.",
    ],
  ];
  for (const [met, message] of requirements) if (!met) throw new TypeError(message);
}

function withDefaults(
  schema: Schema,
  type: Definition["type"],
  options: AnyOptions & { readonly id: string },
): Omit<Definition, "type" | "id" | "kind" | "run"> {
  const { into, field, every, cron, ownsElsewhere = [] } = options;
  const fields = field === undefined ? [] : [field].flat();
  const target = into === undefined ? undefined : statusField(schema, into);
  const doneField = type === "onCreate" && !options.done && showsSuccess(into, target) ? into : undefined;
  return {
    variant: cron === undefined ? undefined : "cron",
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
    owns: [...(options.owns ?? []), ...ownsElsewhere],
    ownsElsewhere,
    recreate: options.recreate ?? [],
    reads: options.reads ?? [],
    retries: type === "onEvent" ? 0 : (options.retries ?? Infinity),
    backoff: backoffRange(options.backoff),
    timeout: milliseconds(options.timeout ?? (type === "daemon" ? "30s" : "5m"), "timeout"),
    every: every === undefined ? undefined : milliseconds(every, "every"),
    schedule: cron === undefined ? undefined : parseSchedule(cron, options.timeZone),
    concurrency: options.concurrency ?? Infinity,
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
