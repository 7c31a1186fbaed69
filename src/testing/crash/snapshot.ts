import { canonicalJson, isList, isRecord, valueAt } from "../../base/json.js";
import { contentOfMetadata } from "../../schema/content.js";
import { differences } from "../../core/fields.js";
import type { Stored } from "../../schema/object.js";
import { isWorkloadKind } from "./workloads.js";

/** What a run has made, without what differs from run to run anyway. Objects are under `Kind "name"`. */
export type Snapshot = ReadonlyMap<string, unknown>;

const uuid = /\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b/g;
const timestamp = /\b\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)/g;
/** The server picks these for a Service. */
const allocated = new Set(["clusterIP", "clusterIPs", "nodePort", "healthCheckNodePort"]);
/** They hash a Pod template, which may hold the namespace or a uid. */
const hashLabels = ["pod-template-hash", "controller-revision-hash", "controller.kubernetes.io/hash"];
/** These count rollouts, of which a crash may skip one. */
const rolloutCounter = /^(deployment\.kubernetes\.io\/|deprecated\.daemonset\.template\.generation$)/;
const longestValue = 300;

/**
 * @param handledKinds An object whose owner of such a kind has gone is left out, as it is about to be collected.
 * @param workloads Where their controllers run, all those in the namespace, watched by the operator or not.
 */
export function snapshotOf(
  namespace: string,
  objects: readonly Stored[],
  outside: unknown,
  handledKinds: readonly string[],
  workloads?: readonly Stored[],
): Snapshot {
  const uids = new Set(objects.map(({ metadata }) => metadata.uid));
  // A workload takes its Pods with it. Leaving out those on the way ends a cycle of owners.
  const isGarbage = ({ metadata: { ownerReferences = [] } }: Stored, owners = workloads ?? []): boolean =>
    ownerReferences.length > 0 &&
    ownerReferences.every(({ kind, uid }) => {
      const owner = owners.find(({ metadata }) => metadata.uid === uid);
      if (owner)
        return isGarbage(
          owner,
          owners.filter((other) => other !== owner),
        );
      return handledKinds.includes(kind) && !uids.has(uid);
    });
  const steady = steadier(namespace, objects, workloads);

  const entries = objects
    .filter((object) => !isGarbage(object))
    .map((object) => (workloads && isWorkloadKind(object) ? withoutProgress(object, handledKinds) : object))
    .map((object) => steady({ ...object, metadata: contentOfMetadata(object.metadata) }) as Stored)
    .sort(byContent);
  const snapshot = new Map<string, unknown>();
  for (const object of entries) {
    const name = `${object.kind} "${object.metadata.name}"`;
    let key = name;
    for (let copy = 2; snapshot.has(key); copy++) key = `${name} (number ${copy})`;
    snapshot.set(key, object);
  }
  return snapshot.set("outside the cluster", steady(JSON.parse(JSON.stringify({ outside }))));
}

/** The objects that have a namesake with another uid among the earlier ones, named as in a snapshot. */
export function recreatedSince(
  namespace: string,
  earlier: readonly Stored[],
  objects: readonly Stored[],
): string[] {
  const place = ({ kind, metadata }: Stored): string => `${kind} ${metadata.namespace}/${metadata.name}`;
  const [places, uids] = [new Set(earlier.map(place)), new Set(earlier.map(({ metadata }) => metadata.uid))];
  const steady = steadier(namespace, objects);
  return objects
    .filter((object) => places.has(place(object)) && !uids.has(object.metadata.uid))
    .map(({ kind, metadata }) => `${kind} "${steady(metadata.name) as string}"`);
}

/** A workload without its controller's records. Handlers of its kind may have added conditions, so those stay. */
function withoutProgress(object: Stored, handledKinds: readonly string[]): Stored {
  const conditions = handledKinds.includes(object.kind)
    ? valueAt(object, ["status", "conditions"])
    : undefined;
  const annotations = Object.entries(object.metadata.annotations ?? {}).filter(
    ([key]) => !rolloutCounter.test(key),
  );
  const metadata = { ...object.metadata, annotations: Object.fromEntries(annotations) };
  return { ...object, metadata, status: { conditions } } as Stored;
}

function steadier(
  namespace: string,
  objects: readonly Stored[],
  workloads: readonly Stored[] = [],
): (value: unknown) => unknown {
  const generated = [...objects, ...workloads]
    .map(({ metadata }) => metadata)
    // A StatefulSet's Pods have a generateName too, but their names are fixed.
    .filter(({ generateName, labels }) => generateName && !labels?.["statefulset.kubernetes.io/pod-name"])
    .map(({ name, generateName }) => [name, `${generateName}*`] as const);
  const hashes = workloads
    .filter(({ kind }) => kind === "ReplicaSet" || kind === "ControllerRevision")
    .flatMap(({ metadata }) => hashLabels.flatMap((label) => metadata.labels?.[label] ?? []))
    .map((hash) => [hash, "<hash>"] as const);
  const replacements = [...generated, ...hashes];
  const steadyText = (text: string): string =>
    replacements
      .reduce((result, [varying, fixed]) => result.replaceAll(varying, fixed), text)
      .replaceAll(namespace, "<namespace>")
      .replace(uuid, "<uid>")
      .replace(timestamp, "<time>");

  const steady = (value: unknown, field = ""): unknown => {
    if (allocated.has(field)) return "<allocated>";
    if (typeof value === "string") return steadyText(value);
    if (isList(value)) {
      const items = value.map((item) => steady(item));
      return field === "conditions" ? items.sort(byContent) : items;
    }
    if (!isRecord(value)) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [steadyText(key), steady(item, key)]),
    );
  };
  return steady;
}

function byContent(a: unknown, b: unknown): number {
  const text = (value: unknown): string => canonicalJson([valueAt(value, ["type"]), value]);
  return text(a) < text(b) ? -1 : 1;
}

/** A line for each way in which `actual` differs. */
export function compare(expected: Snapshot, actual: Snapshot, ignore: readonly string[]): string[] {
  const isIgnored = (path: string): boolean =>
    ignore.some(
      (prefix) => path === prefix || path.startsWith(`${prefix}.`) || path.startsWith(`${prefix}[`),
    );
  return [...new Set([...expected.keys(), ...actual.keys()])].flatMap((key) => {
    if (!actual.has(key)) return [`${key} is missing`];
    if (!expected.has(key)) return [`${key} should not be there`];
    const show = key.startsWith('Secret "') ? withheld : shown;
    return differences(expected.get(key), actual.get(key))
      .filter(({ op, path }) => op !== "change" || !isIgnored(path))
      .map((change) => {
        const where = change.path.startsWith("outside") ? change.path : `${key} ${change.path}`;
        return `${where}: expected ${show(change.old)}, found ${show(change.new)}`;
      });
  });
}

function shown(value: unknown): string {
  const text = JSON.stringify(value) ?? "nothing";
  return text.length > longestValue ? `${text.slice(0, longestValue)}…` : text;
}

function withheld(value: unknown): string {
  return value === undefined ? "nothing" : "a value (not shown)";
}
