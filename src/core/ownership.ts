import { isRecord, own, parseJson } from "../base/json.js";
import { groupOf } from "../handlers/webhooks/define.js";
import type { KubernetesObject, ObjectMeta, OwnerReference, Stored } from "../schema/object.js";

/**
 * Says whose a child is where an owner reference cannot, and how it came to be. This is a stored format: JSON in
 * the annotation `<operator>/crdkit-parent`.
 */
export interface Mark {
  readonly v: 1;
  readonly group: string;
  readonly kind: string;
  readonly namespace?: string;
  readonly name: string;
  /** A kept child has none, so that a later namesake gets it back. */
  readonly uid?: string;
  readonly keep?: true;
  /** It existed before the parent had it, so it is never pruned or recreated. */
  readonly adopted?: true;
}

/** How a child belongs to its parent. */
export interface Ownership {
  readonly keep: boolean;
  readonly adopted: boolean;
}

/** Whose a live object is, as one parent sees it. */
export type Claim =
  | ({ readonly by: "this parent" | "a namesake" } & Ownership)
  | { readonly by: "another"; readonly who: string }
  | { readonly by: "nobody" };

const markSuffix = "/crdkit-parent";

/** The key of the mark's annotation, and of the label that finds a parent's children in other namespaces. */
export function markKey(operator: string): string {
  return operator + markSuffix;
}

/** The garbage collector would delete a child there at once, or never. */
export function isElsewhere(
  parent: Pick<ObjectMeta, "namespace">,
  child: Pick<ObjectMeta, "namespace">,
): boolean {
  return parent.namespace !== undefined && parent.namespace !== child.namespace;
}

export function controllerOf({ metadata }: KubernetesObject): OwnerReference | undefined {
  return metadata.ownerReferences?.find((owner) => owner.controller);
}

/** The field managers of this operator's handlers that have written an object. */
export function managersOn(operator: string, { metadata }: Stored): string[] {
  const names = (metadata.managedFields ?? []).flatMap(({ manager, subresource }) =>
    subresource ? [] : String(manager),
  );
  return names.filter((name) => name.startsWith(`${operator}/`));
}

/** The keys under which the cache files a parent's children. */
export function keysOfParent({
  apiVersion,
  kind,
  metadata: { uid, namespace, name },
}: Stored): readonly [string, string] {
  return [uid, nameOf({ group: groupOf(apiVersion), kind, name, ...(namespace && { namespace }) })];
}

/** The key of the parent that a child belongs to, if any. */
export function keysOfChild(operator: string, child: Stored): string[] {
  const mark = trustedMark(operator, child);
  const key =
    controllerOf(child)?.uid ?? (mark && holds(mark, child) ? (mark.uid ?? nameOf(mark)) : undefined);
  return key === undefined ? [] : [key];
}

export function claimOn(operator: string, parent: Stored, live: Stored): Claim {
  const [uid, name] = keysOfParent(parent);
  const controller = controllerOf(live);
  const mark = trustedMark(operator, live);
  const ours = mark && nameOf(mark) === name ? mark : undefined;
  if (controller?.uid === uid) return { by: "this parent", keep: false, adopted: ours?.adopted ?? false };
  if (controller)
    return {
      by: "another",
      who: `controlled by ${controller.kind} "${controller.name}" (uid ${controller.uid})`,
    };
  if (ours && holds(ours, live))
    return {
      by: (ours.uid ?? uid) === uid ? "this parent" : "a namesake",
      keep: ours.keep ?? false,
      adopted: ours.adopted ?? false,
    };

  for (const [key, text] of Object.entries(live.metadata.annotations ?? {})) {
    const other = key.endsWith(markSuffix) ? parseMark(text) : undefined;
    if (!other || !holds(other, live) || (key === markKey(operator) && nameOf(other) === name)) continue;
    const where = other.namespace ? ` in namespace ${other.namespace}` : "";
    return {
      by: "another",
      who: `a child of ${other.kind} "${other.name}"${where}, as its annotation ${key} says`,
    };
  }
  return { by: "nobody" };
}

/** The metadata with this ownership in place of any earlier one. Without any, the child is let go. */
export function withOwnership<Metadata extends ObjectMeta>(
  operator: string,
  parent: Stored,
  metadata: Metadata,
  ownership: Ownership | undefined,
): Metadata {
  const { apiVersion, kind } = parent;
  const { name, namespace, uid } = parent.metadata;
  const key = markKey(operator);
  const elsewhere = isElsewhere(parent.metadata, metadata);
  const owners = (metadata.ownerReferences ?? []).filter((owner) => owner.uid !== uid);
  const [annotations, labels] = [{ ...metadata.annotations }, { ...metadata.labels }];
  delete annotations[key];
  delete labels[key];

  if (ownership && !ownership.keep && !elsewhere)
    owners.push({ apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true });
  if (ownership && !ownership.keep && elsewhere) labels[key] = uid;
  if (ownership && (ownership.keep || ownership.adopted || elsewhere)) {
    const life = ownership.keep ? { keep: true as const } : { uid };
    const mark: Mark = {
      v: 1,
      group: groupOf(apiVersion),
      kind,
      ...(namespace && { namespace }),
      name,
      ...life,
      ...(ownership.adopted && { adopted: true }),
    };
    annotations[key] = JSON.stringify(mark);
  }
  const { ownerReferences: _owners, annotations: _annotations, labels: _labels, ...rest } = metadata;
  return Object.assign(
    rest,
    owners.length > 0 && { ownerReferences: owners },
    Object.keys(labels).length > 0 && { labels },
    Object.keys(annotations).length > 0 && { annotations },
  ) as ObjectMeta as Metadata;
}

/** A copy of someone's child must not pass for it. */
export function withoutMarks(entries: Readonly<Record<string, string>> | undefined): Record<string, string> {
  return Object.fromEntries(Object.entries(entries ?? {}).filter(([key]) => !key.endsWith(markSuffix)));
}

/** Anyone can copy or forge a mark, so one from another namespace counts only beside a field manager of ours. */
function trustedMark(operator: string, child: Stored): Mark | undefined {
  const mark = parseMark(own(child.metadata.annotations, markKey(operator)));
  return mark && (!isElsewhere(mark, child.metadata) || managersOn(operator, child).length > 0)
    ? mark
    : undefined;
}

/** Whether the mark stands in for an owner reference. One that only says `adopted` does not. */
function holds(mark: Mark, child: Stored): boolean {
  return mark.keep ?? isElsewhere(mark, child.metadata);
}

function nameOf({ group, kind, namespace = "", name }: Omit<Mark, "v">): string {
  return `${group}/${kind}/${namespace}/${name}`;
}

/** A later version only adds fields, so it is read alike. */
function parseMark(text: string | undefined): Mark | undefined {
  if (text === undefined) return undefined;
  const mark = parseJson(text);
  const valid =
    isRecord(mark) &&
    [mark.group, mark.kind, mark.name, mark.namespace ?? "", mark.uid ?? ""].every(
      (part) => typeof part === "string",
    );
  return valid ? (mark as unknown as Mark) : undefined;
}
