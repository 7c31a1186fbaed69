import { copyWith, isList, isRecord, jsonEqual, own, parseJson, valueAt } from "../base/json.js";
import { withDefaults } from "../schema/defaults.js";
import type { Descriptor } from "../schema/kind.js";
import { applyMergePatch } from "../schema/merge-patch.js";
import { fieldSchema } from "../schema/nodes.js";
import type { KubernetesObject, Stored } from "../schema/object.js";
import type { Schema } from "../schema/schema.js";

type Fields = Readonly<Record<string, unknown>>;

/** The field managers that have applied an object. The cache keeps only this operator's. */
export function appliers({ metadata }: Stored): Map<string, Fields> {
  const entries = (metadata.managedFields ?? []).filter(
    (entry) => entry.operation === "Apply" && !entry.subresource,
  );
  return new Map(
    entries.map(({ manager, fieldsV1 }) => [String(manager), isRecord(fieldsV1) ? fieldsV1 : {}]),
  );
}

/**
 * True only if applying `desired` again would change nothing: the manager owns exactly its fields, and
 * they still have its values. It needs no memory, so it also holds across a restart.
 */
export function isApplied(
  descriptor: Descriptor,
  desired: KubernetesObject,
  live: Stored,
  manager: string,
): boolean {
  const owned = appliers(live).get(manager);
  const { apiVersion, kind, metadata, ...body } = desired;
  const { name, namespace, ...managedMetadata } = metadata;
  const place = { schema: descriptor.schema, name: "", builtIn: descriptor.builtIn ?? false };
  return owned !== undefined && matches(copyWith(body, { metadata: managedMetadata }), live, owned, place);
}

/** Where in the object a value is. */
interface Place {
  readonly schema: Schema | undefined;
  /** The nearest field's. */
  readonly name: string;
  readonly builtIn: boolean;
}

function matches(desired: unknown, live: unknown, owned: unknown, place: Place): boolean {
  if (!isRecord(owned)) return false;
  const members = Object.keys(owned).filter((key) => key !== ".");
  if (members.length === 0) {
    // An empty map asks for nothing, unless it is atomic: then it replaces what is there.
    if (jsonEqual(desired, {}) && isRecord(live) && place.schema?.mapType !== "atomic") return true;
    return jsonEqual(desired, live) || jsonEqual(defaulted(desired, place), defaulted(live, place));
  }
  if (isList(desired)) return isList(live) && itemsMatch(desired, live, members, owned, itemsOf(place));
  if (!isRecord(desired) || !isRecord(live)) return false;
  // A built-in kind stores no empty list, whether or not the manager is recorded as its owner.
  const isDropped = (name: string): boolean =>
    place.builtIn && jsonEqual(desired[name], []) && own(live, name) === undefined;
  const names = Object.keys(desired).filter((name) => !isDropped(name));
  return (
    names.length === members.filter((member) => !isDropped(member.slice(2))).length &&
    names.every((name) =>
      matches(desired[name], own(live, name), own(owned, `f:${name}`), fieldOf(place, name)),
    )
  );
}

/** What Kubernetes adds inside values that are owned as a whole, by the name of the field. Its schemas do not say. */
const builtInDefaults: Readonly<Record<string, Fields>> = {
  fieldRef: { apiVersion: "v1" },
  ports: { protocol: "TCP" },
  resourceFieldRef: { divisor: "0" },
  roleRef: { apiGroup: "rbac.authorization.k8s.io" },
  volumeClaimTemplates: {
    apiVersion: "v1",
    kind: "PersistentVolumeClaim",
    spec: { volumeMode: "Filesystem" },
    status: { phase: "Pending" },
  },
};

function defaulted(value: unknown, place: Place): unknown {
  if (!place.builtIn) return withDefaults(place.schema ?? {}, value);
  if (isList(value)) return value.map((item) => defaulted(item, itemsOf(place)));
  if (!isRecord(value)) return value;
  const members = Object.entries(value).map(([name, member]) => [
    name,
    defaulted(member, fieldOf(place, name)),
  ]);
  return applyMergePatch(own(builtInDefaults, place.name), Object.fromEntries(members));
}

function fieldOf({ schema, builtIn }: Place, name: string): Place {
  return { schema: schema && fieldSchema(schema, name), name, builtIn };
}

function itemsOf({ schema, name, builtIn }: Place): Place {
  return { schema: schema?.items, name, builtIn };
}

/** Order counts too. */
function itemsMatch(
  desired: readonly unknown[],
  live: readonly unknown[],
  members: string[],
  owned: Fields,
  place: Place,
): boolean {
  const memberFor = itemFinder(members);
  const ours = live.flatMap((item) => {
    const member = memberFor(item);
    return member === undefined ? [] : [{ item, fields: owned[member] }];
  });
  return (
    ours.length === desired.length &&
    ours.every(({ item, fields }, i) => matches(desired[i], item, fields, place))
  );
}

/** Finds the member that stands for an item of a list. A set's are `v:<value>`, and a map list's `k:<key fields>`. */
function itemFinder(members: readonly string[]): (item: unknown) => string | undefined {
  const keys = members.map((member) => parseJson(member.slice(2)));
  return (item) =>
    members.find((_, index) => {
      const key = keys[index];
      return isRecord(key) && isRecord(item)
        ? Object.keys(key).every((name) => jsonEqual(key[name], item[name]))
        : jsonEqual(key, item);
    });
}

/** What is left of a value once a manager has given up the fields `dropped`, where others own those in `kept`. */
export function withoutFields(value: unknown, dropped: unknown, kept: readonly unknown[]): unknown {
  if (!isRecord(dropped)) return value;
  const left = (member: unknown, key = ""): unknown[] => {
    const [below, others] = [own(dropped, key), kept.flatMap((fields) => valueAt(fields, [key]) ?? [])];
    const isOwnedWhole = isRecord(below) && ("." in below || jsonEqual(below, {}));
    return isOwnedWhole && others.length === 0 ? [] : [withoutFields(member, below, others)];
  };
  if (isList(value)) {
    const memberFor = itemFinder(Object.keys(dropped));
    return value.flatMap((item) => left(item, memberFor(item)));
  }
  if (!isRecord(value)) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([name, member]) => left(member, `f:${name}`).map((rest) => [name, rest])),
  );
}
