import { valueAt, type JsonObject } from "../base/json.js";
import { holdsData } from "../handlers/define.js";
import type { Definition } from "../handlers/definition.js";
import { PermanentError } from "../handlers/errors.js";
import type { ChildOptions } from "../handlers/run-context.js";
import { kindId } from "../handlers/scope.js";
import { isTerminating } from "../schema/content.js";
import { withDefaults } from "../schema/defaults.js";
import type { Descriptor } from "../schema/kind.js";
import { mergePatch } from "../schema/merge-patch.js";
import type { KubernetesObject, Ref, Stored } from "../schema/object.js";
import { formatPath } from "../schema/problem.js";
import { readinessOf } from "../schema/readiness.js";
import { withSecretData } from "../schema/secret-data.js";
import { duplicateItems } from "../schema/structure/duplicates.js";
import { validateObject } from "../schema/validate.js";
import { toWire } from "../schema/wire.js";
import { digest } from "./digest.js";
import { appliers, isApplied } from "./managed-fields.js";
import { claimOn, isElsewhere, managersOn, markKey, withBond, withoutMarks, type Bond } from "./ownership.js";

export type Child = KubernetesObject & { readonly metadata: Ref };

/** One handler's dealings with the children of one object. */
export interface Family {
  readonly operator: string;
  readonly handler: Definition;
  readonly parent: Stored;
}

/** One call of `apply`. */
export interface Wish extends Family {
  readonly descriptor: Descriptor;
  readonly child: Child;
  readonly options: ChildOptions;
  /** The API version in which to name the parent, if not its own. */
  readonly ownerVersion?: string | undefined;
}

/**
 * The next request for a child. Each has preconditions that make the server refuse it unless the child is as known.
 * One that `rebinds` changes whether the child goes with its parent, which cannot be taken back.
 */
export type ChildStep = { readonly manager: string; readonly rebinds: boolean } & (
  | { readonly action: "apply"; readonly body: Child; readonly desired?: Child }
  | { readonly action: "patch"; readonly patch: JsonObject }
);

const longestManager = 128;

/** The handler's own field manager, then those of its former ids. Stored on children, so they never change. */
export function managersOf({ operator, handler: { key, formerKeys } }: Family): string[] {
  return [key, ...formerKeys].map((name) => {
    const readable = `${operator}/${name}`;
    const fits = readable.length <= longestManager && /^[ -~]+$/.test(readable);
    return fits ? readable : `${operator}/${digest("", name)}`;
  });
}

/** What a handler gave to `apply`, checked and in its namespace, with no bond to any parent. */
export function asChild(
  { operator, handler, parent }: Family,
  descriptor: Descriptor,
  object: KubernetesObject,
): Child {
  const { status, ...child } = withSecretData(
    toWire(object) as unknown as KubernetesObject & { status?: unknown },
  );
  const { name, namespace = parent.metadata.namespace, labels, annotations, ...given } = child.metadata;
  // A copy of a live object has these, and they are the server's to set.
  const { uid, resourceVersion, generation, creationTimestamp, managedFields, ...rest } = given;
  const what = `cannot apply ${descriptor.kind} ${JSON.stringify(name ?? "")}`;
  if (!name) throw new PermanentError(`${what}: it needs metadata.name`);
  if (descriptor.namespaced && !namespace) throw new PermanentError(`${what}: it needs metadata.namespace`);
  const place = { name, ...(namespace && descriptor.namespaced && { namespace }) };
  if (isElsewhere(parent.metadata, place) && !isDeclaredElsewhere(handler, descriptor))
    throw new PermanentError(
      `${what}: a namespaced object can only own objects in its own namespace; add the kind to \`ownsElsewhere\``,
    );
  const metadata = {
    ...rest,
    ...place,
    labels: withoutMarks(labels),
    annotations: withoutMarks(annotations),
  };
  return {
    ...child,
    ...(status !== undefined && !descriptor.statusSubresource && { status }),
    metadata: withBond(operator, parent, metadata, undefined),
  };
}

/**
 * What to send next, or undefined once the live child is what was asked for.
 * @param isRewrite Whether the server is known to make `live` of `desired`, as it makes "500m" of 0.5.
 */
export function nextStep(
  wish: Wish,
  live: Stored | undefined,
  isRewrite: (desired: Child, live: Stored) => boolean,
): ChildStep | undefined {
  const { operator, parent, descriptor, child, options, ownerVersion } = wish;
  const managers = managersOf(wish);
  const present = live ? managers.filter((name) => appliers(live).has(name)) : [];
  const [manager = managers[0]!, former] = present;
  const { bond, rebinds } = bondFor(wish, live);
  const desired = {
    ...child,
    metadata: withBond(
      operator,
      ownerVersion ? { ...parent, apiVersion: ownerVersion } : parent,
      child.metadata,
      bond,
    ),
  };
  // No object is at version 1, so that can only create.
  if (!live)
    return { action: "apply", manager, rebinds, desired, body: guarded(desired, { resourceVersion: "1" }) };

  // An apply removes only what its manager alone owns, and for a `once` child it would have to repeat the content.
  const patch = bondPatch(wish, live, bond);
  if (patch && (options.once || removesBond(operator, parent, live, patch)))
    return { action: "patch", manager, rebinds, patch };
  if (options.once) return undefined;
  const { uid, resourceVersion } = live.metadata;
  if (!isApplied(descriptor, desired, live, manager) && !isRewrite(desired, live))
    return { action: "apply", manager, rebinds, desired, body: guarded(desired, { uid, resourceVersion }) };
  if (former === undefined) return undefined;
  // After a rollback both ids have applied. An empty apply takes away what only the former one wanted.
  const {
    apiVersion,
    kind,
    metadata: { name, namespace },
  } = child;
  const empty = {
    apiVersion,
    kind,
    metadata: { name, ...(namespace && { namespace }), uid, resourceVersion },
  };
  return { action: "apply", manager: former, rebinds: false, body: empty };
}

/** What becomes of a child that the handler no longer applies: one that was adopted is only let go. */
export function pruning(family: Family, child: Stored): Removal | undefined {
  const { operator, parent } = family;
  const [writers, managers] = [managersOn(operator, child), managersOf(family)];
  const oursAlone = writers.length > 0 && writers.every((manager) => managers.includes(manager));
  return oursAlone && !parent.metadata.finalizers?.includes("orphan")
    ? removal(family, child, false)
    : undefined;
}

export type Removal =
  { readonly action: "delete" } | { readonly action: "release"; readonly patch: JsonObject };

/** Undefined for a child that is kept, already going, or not this parent's. */
export function removal(family: Family, child: Stored, orphans: boolean): Removal | undefined {
  const claim = claimOn(family.operator, family.parent, child);
  if (claim.by !== "this parent" || claim.keep || isTerminating(child)) return undefined;
  return claim.adopted || orphans
    ? { action: "release", patch: bondPatch(family, child, undefined)! }
    : { action: "delete" };
}

/** Why a child whose immutable field must change is not deleted and made again, and what to do about it. */
export function whyNotRecreated(
  { operator, handler, parent, descriptor, options }: Wish,
  live: Stored,
): string | undefined {
  const claim = claimOn(operator, parent, live);
  const byHand = "so `recreate` does not apply: delete it by hand, or leave the field as it is";
  if (holdsData(descriptor)) return `It holds data, ${byHand}`;
  if (claim.by !== "this parent" || claim.adopted) return `It was adopted, ${byHand}`;
  if (claim.keep || options.keep) return `It is kept, ${byHand}`;
  if (recreates(handler, descriptor)) return undefined;
  return `To have it deleted and made again, add ${descriptor.kind} to this handler's \`recreate\``;
}

export function recreates({ recreate }: Definition, descriptor: Descriptor): boolean {
  return recreate.some((kind) => kindId(kind) === kindId(descriptor));
}

/** A Job that is neither finished nor suspended may be in the middle of a migration. */
export function isRunningJob(descriptor: Descriptor, live: Stored): boolean {
  const isJob = kindId(descriptor) === "batch/v1/Job" && valueAt(live, ["spec", "suspend"]) !== true;
  return isJob && readinessOf(live, descriptor).state === "progressing";
}

/** The server answers these mistakes in an apply with a bare 500. */
export function refuseMalformed(descriptor: Descriptor, child: Child): void {
  const misfits = validateObject(descriptor, child).filter(
    ({ rule }) => rule === "unknown" || rule === "type",
  );
  const problems =
    misfits.length > 0
      ? misfits
      : duplicateItems(descriptor.schema, withDefaults(descriptor.schema, child), []);
  if (problems.length === 0) return;
  const list = problems.map(({ path, message }) => `${formatPath(path)}: ${message}`).join("; ");
  throw new PermanentError(`cannot apply ${descriptor.kind} "${child.metadata.name}": ${list}`);
}

/** @throws If the live child is not this parent's to have. That may change, so the errors are not permanent. */
function bondFor(wish: Wish, live: Stored | undefined): { bond: Bond | undefined; rebinds: boolean } {
  const { operator, handler, parent, descriptor, child, options } = wish;
  const { keep = false } = options;
  if (!live) return { bond: { keep, adopted: false }, rebinds: false };
  const claim = claimOn(operator, parent, live);
  const what = `cannot apply ${child.kind} "${child.metadata.name}"`;
  if (claim.by === "another") throw new Error(`${what}: it is ${claim.who}; give the child another name`);
  if (claim.by !== "nobody")
    return {
      bond: { keep, adopted: claim.adopted },
      rebinds: claim.by === "a namesake" || claim.keep !== keep,
    };

  const isAbroad =
    isDeclaredElsewhere(handler, descriptor) &&
    (!parent.metadata.namespace || isElsewhere(parent.metadata, live.metadata));
  if (!(options.adopt ?? !isAbroad))
    throw new Error(
      `${what}: it exists, and is not this object's; give the child another name, or pass \`adopt: true\``,
    );
  // A parent that is being deleted may have just orphaned this child.
  return isTerminating(parent)
    ? { bond: undefined, rebinds: false }
    : { bond: { keep, adopted: true }, rebinds: true };
}

function bondPatch(
  { operator, parent }: Family,
  { metadata }: Stored,
  bond: Bond | undefined,
): JsonObject | undefined {
  const wanted = withBond(operator, parent, metadata, bond);
  const isOwned = ({ ownerReferences = [] }: typeof metadata): boolean =>
    ownerReferences.some(({ uid }) => uid === parent.metadata.uid);
  const { labels = {}, annotations = {} } = wanted;
  const owners = isOwned(wanted) === isOwned(metadata) ? metadata.ownerReferences : wanted.ownerReferences;
  const before = { labels: {}, annotations: {}, ...metadata };
  return mergePatch(
    { metadata: before },
    { metadata: { ...metadata, labels, annotations, ownerReferences: owners } },
  );
}

function removesBond(operator: string, parent: Stored, live: Stored, patch: JsonObject): boolean {
  const removes = (...path: string[]): boolean =>
    valueAt(patch, ["metadata", ...path, markKey(operator)]) === null;
  const hadOwner = live.metadata.ownerReferences?.some(({ uid }) => uid === parent.metadata.uid) ?? false;
  return (
    removes("labels") ||
    removes("annotations") ||
    (hadOwner && valueAt(patch, ["metadata", "ownerReferences"]) !== undefined)
  );
}

function isDeclaredElsewhere({ ownsElsewhere }: Definition, descriptor: Descriptor): boolean {
  return ownsElsewhere.some((kind) => kindId(kind) === kindId(descriptor));
}

function guarded(
  child: Child,
  preconditions: { readonly uid?: string; readonly resourceVersion: string },
): Child {
  return { ...child, metadata: { ...child.metadata, ...preconditions } };
}
