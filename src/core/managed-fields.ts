import { isList, isRecord, jsonEqual, own } from "../base/json.js";
import type { KubernetesObject, Stored } from "../schema/object.js";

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
export function isApplied(desired: KubernetesObject, live: Stored, manager: string): boolean {
  const owned = appliers(live).get(manager);
  const { apiVersion, kind, metadata, ...body } = desired;
  const { name, namespace, ...managedMetadata } = metadata;
  return owned !== undefined && matches({ ...body, metadata: managedMetadata }, live, owned);
}

function matches(desired: unknown, live: unknown, owned: unknown): boolean {
  if (!isRecord(owned)) return false;
  const members = Object.keys(owned).filter((key) => key !== ".");
  if (members.length === 0) {
    const bothMaps = jsonEqual(desired, {}) && isRecord(live);
    return bothMaps || jsonEqual(desired, live);
  }
  if (isList(desired)) return isList(live) && itemsMatch(desired, live, members, owned);
  if (!isRecord(desired) || !isRecord(live)) return false;
  const names = Object.keys(desired);
  return (
    names.length === members.length &&
    names.every((name) => matches(desired[name], own(live, name), own(owned, `f:${name}`)))
  );
}

/** A set's members are `v:<value>`, and a map list's are `k:<key fields>`. Order counts too. */
function itemsMatch(
  desired: readonly unknown[],
  live: readonly unknown[],
  members: string[],
  owned: Fields,
): boolean {
  const identities = members.map((member) => ({ member, key: JSON.parse(member.slice(2)) as unknown }));
  const ours = live.flatMap((item) => {
    const found = identities.find(({ key }) =>
      isRecord(key) && isRecord(item)
        ? Object.keys(key).every((name) => jsonEqual(key[name], item[name]))
        : jsonEqual(key, item),
    );
    return found ? [{ item, fields: owned[found.member] }] : [];
  });
  return (
    ours.length === desired.length && ours.every(({ item, fields }, i) => matches(desired[i], item, fields))
  );
}
