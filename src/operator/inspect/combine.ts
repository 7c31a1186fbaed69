import { isList, isRecord, jsonEqual, own } from "../../base/json.js";

/**
 * What two applies make of `base`, given what each makes of it alone. Lists are combined item by item where the
 * items have names, as containers do. Where the two disagree, the later wins.
 */
export function combine(base: unknown, earlier: unknown, later: unknown): unknown {
  if (jsonEqual(later, base)) return earlier;
  if (jsonEqual(earlier, base)) return later;
  if (isRecord(earlier) && isRecord(later)) {
    // An entry of `managedFields` is replaced whole.
    if ("fieldsV1" in later) return later;
    const keys = new Set([...Object.keys(earlier), ...Object.keys(later)]);
    const members = [...keys].map((key) => {
      const was = isRecord(base) ? own(base, key) : undefined;
      return [key, combine(was, own(earlier, key), own(later, key))] as const;
    });
    return Object.fromEntries(members.filter(([, value]) => value !== undefined));
  }
  const [was, first, second] = [base ?? [], earlier, later].map(byName);
  if (!was || !first || !second) return later;
  return [...new Set([...first.keys(), ...second.keys()])].flatMap(
    (name) => combine(was.get(name), first.get(name), second.get(name)) ?? [],
  );
}

/** Undefined unless it is a list in which each item has a name of its own. */
function byName(list: unknown): Map<unknown, unknown> | undefined {
  if (!isList(list) || !list.every(isRecord)) return undefined;
  const nameOf = ({ name, manager, operation, subresource }: Readonly<Record<string, unknown>>): unknown =>
    manager === undefined ? name : JSON.stringify([manager, operation, subresource]);
  const items = new Map(list.map((item) => [nameOf(item), item]));
  return items.size === list.length && !items.has(undefined) ? items : undefined;
}
