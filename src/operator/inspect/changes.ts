import { differences } from "../../core/fields.js";
import type { Change } from "../../handlers/context.js";
import { contentOfMetadata, isTerminating, statusOf } from "../../schema/content.js";
import type { Ref, Stored } from "../../schema/object.js";

/** One thing that an operator would do to one object. */
export interface PlannedChange extends Ref {
  readonly action: "create" | "update" | "delete" | "recreate" | "release" | "status" | "run";
  readonly kind: string;
  /** The handler's id, or the operator's name for what no handler asks for, such as the finalizer. */
  readonly handler: string;
  readonly diff: readonly Change[];
  /** For `run`: what would be called, and why. */
  readonly reason?: string;
}

type ObjectChange = Pick<PlannedChange, "action" | "diff">;

const sensitive = "(sensitive)";
const unknown = "(known after apply)";
/** Where a Secret holds its data. kubectl keeps a copy in an annotation. */
const secretPaths = /^(?:data|stringData|metadata\.annotations)\b/;
/** What a dry run makes up for a new Service. */
const allocatedPaths = /^spec\.clusterIPs?\b/;
const uidPattern = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;

/**
 * What leads from one version of an object to another, bookkeeping apart. It shows none of a Secret's values.
 * @param newUids Those of objects that do not exist yet, and will get others.
 */
export function changesBetween(
  before: Stored | undefined,
  after: Stored | undefined,
  newUids: ReadonlySet<string>,
): ObjectChange[] {
  if (!after || (before && isDeletion(before, after))) return before ? [{ action: "delete", diff: [] }] : [];
  const isNew = before?.metadata.uid !== after.metadata.uid;
  const shown = (change: Change): Change => {
    if (after.kind === "Secret" && secretPaths.test(change.path)) return masked(change);
    if (change.new === undefined) return change;
    const text = JSON.stringify(change.new).replace(uidPattern, (uid) => (newUids.has(uid) ? unknown : uid));
    const isAllocated =
      isNew && after.kind === "Service" && allocatedPaths.test(change.path) && !text.includes("None");
    return { ...change, new: isAllocated ? unknown : (JSON.parse(text) as unknown) };
  };
  const diff = differences(before && contentOf(before), contentOf(after), true)
    // Older servers spell out `creationTimestamp: null` in a Pod template.
    .filter((change) => (change.old ?? change.new ?? null) !== null)
    .map(shown);
  if (isNew) return [{ action: before ? "recreate" : "create", diff }];

  const statusDiff = differences({ status: statusOf(before) }, { status: statusOf(after) }, true);
  const changes: ObjectChange[] = [
    { action: "update", diff },
    { action: "status", diff: statusDiff.map(shown) },
  ];
  return changes.filter((change) => change.diff.length > 0);
}

/** The deletion begins, or it ends because the last finalizer has gone. */
function isDeletion(before: Stored, after: Stored): boolean {
  const isHeld = ({ metadata }: Stored): boolean => Boolean(metadata.finalizers?.length);
  return isTerminating(after) && (!isTerminating(before) || (isHeld(before) && !isHeld(after)));
}

function contentOf(object: Stored): object {
  const { apiVersion, kind, status, ...content } = object as Stored & { status?: unknown };
  const { name, namespace, uid, creationTimestamp, ...metadata } = contentOfMetadata(object.metadata);
  return { ...content, metadata };
}

function masked(change: Change): Change {
  const mask = (value: unknown): unknown => (value === undefined ? undefined : sensitive);
  return { ...change, old: mask(change.old), new: mask(change.new) };
}
