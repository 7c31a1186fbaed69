import { copyWith, valueAt, type JsonObject } from "../base/json.js";
import { holdsData } from "../handlers/define.js";
import type { Definition } from "../handlers/definition.js";
import { PermanentError } from "../handlers/errors.js";
import type { ChildOptions } from "../handlers/run-context.js";
import { kindId } from "../handlers/scope.js";
import { isTerminating } from "../schema/content.js";
import { withDefaults } from "../schema/defaults.js";
import type { Descriptor } from "../schema/kind.js";
import type { KubernetesObject, Stored } from "../schema/object.js";
import { formatPath } from "../schema/problem.js";
import { readinessOf } from "../schema/readiness.js";
import { withSecretData } from "../schema/secret-data.js";
import { duplicateItems } from "../schema/structure/duplicates.js";
import { misfits } from "../schema/misfits.js";
import { toWire } from "../schema/wire.js";
import { ownershipPatch, managersOf, type Child, type Applier } from "./children.js";
import { appliers, isApplied } from "./managed-fields.js";
import {
  claimOn,
  isElsewhere,
  managersOn,
  markKey,
  withOwnership,
  withoutMarks,
  type Ownership,
} from "./ownership.js";
import { formerEntries, type FormerOperator } from "./take-over.js";

/** One call of `apply`. */
export interface ApplyCall extends Applier {
  readonly descriptor: Descriptor;
  readonly child: Child;
  readonly options: ChildOptions;
  readonly former: FormerOperator;
  /** The API version in which to name the parent, if not its own. */
  readonly ownerVersion?: string | undefined;
}

/**
 * The next request for a child. Each has preconditions that make the server refuse it unless the child is as known.
 * One that `changesOwner` decides whether the child goes with its parent, which cannot be taken back.
 */
export type ChildStep = { readonly manager: string; readonly changesOwner: boolean } & (
  | { readonly action: "apply"; readonly body: Child; readonly desired?: Child }
  | { readonly action: "patch"; readonly patch: JsonObject }
  /** Make the former operator's fields the manager's. */
  | { readonly action: "inherit" }
);

/** What a handler gave to `apply`, checked and in its namespace, with nothing that names a parent. */
export function asChild(
  { operator, handler, parent }: Applier,
  descriptor: Descriptor,
  object: KubernetesObject,
): Child {
  const { status, ...child } = withSecretData(
    toWire(object) as unknown as KubernetesObject & { status?: unknown },
  );
  const { name, namespace = parent.metadata.namespace, labels, annotations, ...given } = child.metadata;
  // A copy of a live object has these, and they are the server's to set.
  const { uid, resourceVersion, generation, creationTimestamp, managedFields, ...rest } = given;
  // The original's owners are not the copy's, and the garbage collector would delete it with them, or at once.
  if (uid !== undefined) delete rest.ownerReferences;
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
    metadata: withOwnership(operator, parent, metadata, undefined),
  };
}

/**
 * What to send next, or undefined once the live child is what was asked for.
 * @param isRewrite Whether the server is known to make `live` of `desired`, as it makes "500m" of 0.5.
 */
export function nextStep(
  call: ApplyCall,
  live: Stored | undefined,
  isRewrite: (desired: Child, live: Stored) => boolean,
): ChildStep | undefined {
  const { operator, parent, descriptor, child, options, ownerVersion } = call;
  const managers = managersOf(call);
  const present = live ? managers.filter((name) => appliers(live).has(name)) : [];
  const [manager = managers[0]!, formerManager] = present;
  const { ownership, changesOwner } = ownershipFor(call, live);
  const named = ownerVersion ? { ...parent, apiVersion: ownerVersion } : parent;
  const desired = copyWith(child, { metadata: withOwnership(operator, named, child.metadata, ownership) });
  // No object is at version 1, so that can only create.
  if (!live)
    return {
      action: "apply",
      manager,
      changesOwner,
      desired,
      body: guarded(desired, { resourceVersion: "1" }),
    };

  // An apply removes only what its manager alone owns, and for a `once` child it would have to repeat the content.
  const patch = ownershipPatch(call, live, ownership);
  if (patch && (options.once || removesOwnership(operator, parent, live, patch)))
    return { action: "patch", manager, changesOwner, patch };
  if (options.once) return undefined;
  if (formerEntries(call.former, live).length > 0) return { action: "inherit", manager, changesOwner };
  const { uid, resourceVersion } = live.metadata;
  if (!isApplied(descriptor, desired, live, manager) && !isRewrite(desired, live))
    return {
      action: "apply",
      manager,
      changesOwner,
      desired,
      body: guarded(desired, { uid, resourceVersion }),
    };
  if (formerManager === undefined) return undefined;
  // After a rollback both ids have applied. An empty apply takes away what only the former one wanted.
  const { name, namespace } = child.metadata;
  const metadata = { name, ...(namespace && { namespace }), uid, resourceVersion };
  const empty = { apiVersion: child.apiVersion, kind: child.kind, metadata };
  return { action: "apply", manager: formerManager, changesOwner: false, body: empty };
}

/** Why a child whose immutable field must change is not deleted and made again, and what to do about it. */
export function whyNotRecreated(
  { operator, handler, parent, descriptor, child, options }: ApplyCall,
  live: Stored,
): string | undefined {
  const claim = claimOn(operator, parent, live);
  const byHand = "so `recreate` does not apply: delete it by hand, or leave the field as it is";
  if (holdsData(descriptor)) return `It holds data, ${byHand}`;
  if (claim.by !== "this parent" || claim.adopted) return `It was adopted, ${byHand}`;
  if (claim.keep || options.keep) return `It is kept, ${byHand}`;
  const selected = Object.entries(valueAt(child, ["spec", "selector", "matchLabels"]) ?? {});
  const strandsPods = selected.some(
    ([key, value]) => valueAt(live, ["spec", "template", "metadata", "labels", key]) !== value,
  );
  if (descriptor.kind === "StatefulSet" && strandsPods)
    return `Its Pods would not match the new selector, ${byHand}`;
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
  const { schema } = descriptor;
  const problems = misfits(descriptor, child);
  if (problems.length === 0) problems.push(...duplicateItems(schema, withDefaults(schema, child), []));
  if (problems.length === 0) return;
  const list = problems.map(({ path, message }) => `${formatPath(path)}: ${message}`).join("; ");
  throw new PermanentError(`cannot apply ${descriptor.kind} "${child.metadata.name}": ${list}`);
}

/** @throws If the live child is not this parent's to have. That may change, so the errors are not permanent. */
function ownershipFor(
  call: ApplyCall,
  live: Stored | undefined,
): { ownership: Ownership | undefined; changesOwner: boolean } {
  const { operator, handler, parent, descriptor, child, options } = call;
  let { keep = false } = options;
  if (!live) return { ownership: { keep, adopted: false }, changesOwner: false };
  const claim = claimOn(operator, parent, live);
  const what = `cannot apply ${child.kind} "${child.metadata.name}"`;
  if (claim.by === "another") throw new Error(`${what}: it is ${claim.who}; give the child another name`);
  // Another handler that applies it may be the one that keeps it.
  const isShared = managersOn(operator, live).some((manager) => !managersOf(call).includes(manager));
  keep ||= claim.by === "this parent" && claim.keep && isShared;
  if (claim.by !== "nobody")
    return {
      ownership: { keep, adopted: claim.adopted },
      changesOwner: claim.by === "a namesake" || claim.keep !== keep,
    };

  const isInOwns = handler.owns
    .slice(0, handler.owns.length - handler.ownsElsewhere.length)
    .some((kind) => kindId(kind) === kindId(descriptor));
  if (!(options.adopt ?? (isInOwns && !isElsewhere(parent.metadata, live.metadata))))
    throw new Error(
      `${what}: it exists, and is not this object's; give the child another name, or pass \`adopt: true\``,
    );
  // A parent that is being deleted may have just orphaned this child.
  return isTerminating(parent)
    ? { ownership: undefined, changesOwner: false }
    : { ownership: { keep, adopted: true }, changesOwner: true };
}

function removesOwnership(operator: string, parent: Stored, live: Stored, patch: JsonObject): boolean {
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
  return copyWith(child, { metadata: copyWith(child.metadata, preconditions) });
}
