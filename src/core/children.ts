import { PermanentError } from "../handlers/errors.js";
import { isTerminating } from "../schema/content.js";
import type { Definition } from "../handlers/definition.js";
import type { Descriptor } from "../schema/kind.js";
import type { KubernetesObject, OwnerReference, Ref, Stored } from "../schema/object.js";
import { formatPath } from "../schema/problem.js";
import { validateObject } from "../schema/validate.js";
import { toWire } from "../schema/wire.js";
import { digest } from "./fields.js";
import { appliers, isApplied } from "./managed-fields.js";

export type Child = KubernetesObject & { readonly metadata: Ref };

/** What `apply` is to do, given what is known of the live child. */
export type ChildPlan =
  | { readonly action: "keep" }
  | {
      /** To `adopt` cannot be taken back, since the child then goes with its parent. */
      readonly action: "create" | "update" | "adopt";
      readonly desired: Child;
      /** `desired`, with preconditions that make the server refuse it unless the child is as known. */
      readonly body: Child;
      readonly manager: string;
    };

const longestManager = 128;

/** The handler's own field manager, then those of its former ids. Stored on children, so they never change. */
export function managersOf(operator: string, { key, formerKeys }: Definition): string[] {
  return [key, ...formerKeys].map((name) => {
    const readable = `${operator}/${name}`;
    const fits = readable.length <= longestManager && /^[ -~]+$/.test(readable);
    return fits ? readable : `${operator}/${digest("", name)}`;
  });
}

/** What a handler gave to `apply`, checked and in its namespace, without our owner reference. */
export function asChild(parent: Stored, descriptor: Descriptor, given: KubernetesObject): Child {
  const { status, ...child } = toWire(given) as unknown as KubernetesObject & { status?: unknown };
  const { name, namespace = parent.metadata.namespace, ownerReferences = [], ...metadata } = child.metadata;
  const what = `cannot apply ${descriptor.kind} ${JSON.stringify(name ?? "")}`;
  if (!name) throw new PermanentError(`${what}: it needs metadata.name`);
  if (descriptor.namespaced && !namespace) throw new PermanentError(`${what}: it needs metadata.namespace`);
  if (parent.metadata.namespace && (!descriptor.namespaced || namespace !== parent.metadata.namespace)) {
    throw new PermanentError(
      `${what}: a namespaced object can only own objects in its own namespace; use client.apply`,
    );
  }
  const owners = ownerReferences.filter(({ uid }) => uid !== parent.metadata.uid);
  return {
    ...child,
    ...(status !== undefined && !descriptor.statusSubresource && { status }),
    metadata: {
      ...metadata,
      name,
      ...(namespace && descriptor.namespaced && { namespace }),
      ...(owners.length > 0 && { ownerReferences: owners }),
    },
  };
}

export function planApply(
  parent: Stored,
  child: Child,
  live: Stored | undefined,
  managers: readonly string[],
): ChildPlan {
  const controller = live && controllerOf(live);
  if (controller && controller.uid !== parent.metadata.uid) {
    // Not permanent: the other controller may be a deleted namesake, whose children are about to go.
    throw new Error(
      `cannot apply ${child.kind} "${child.metadata.name}": it is controlled by ${controller.kind} ` +
        `"${controller.name}" (uid ${controller.uid}); give the child another name`,
    );
  }
  // A parent that is being deleted may have just orphaned this child.
  const staysOwnerless = live && !controller && isTerminating(parent);
  const desired = staysOwnerless ? child : ownedBy(parent, child);
  const manager = (live && managers.find((name) => appliers(live).has(name))) ?? managers[0]!;
  if (live && isApplied(desired, live, manager)) return { action: "keep" };

  // No object is at version 1, so that can only create.
  const known = live
    ? { uid: live.metadata.uid, resourceVersion: live.metadata.resourceVersion }
    : { resourceVersion: "1" };
  const body = { ...desired, metadata: { ...desired.metadata, ...known } };
  return {
    action: !live ? "create" : controller || staysOwnerless ? "update" : "adopt",
    desired,
    body,
    manager,
  };
}

/** Whether a child that is no longer applied is this handler's alone to delete. */
export function isPrunable(parent: Stored, child: Stored, managers: readonly string[]): boolean {
  if (controllerOf(child)?.uid !== parent.metadata.uid || isTerminating(child)) return false;
  const appliedBy = [...appliers(child).keys()];
  const orphans = isTerminating(parent) && parent.metadata.finalizers?.includes("orphan");
  return !orphans && appliedBy.length > 0 && appliedBy.every((manager) => managers.includes(manager));
}

/** The server answers these mistakes in an apply with a bare 500. */
export function refuseMalformed(descriptor: Descriptor, child: Child): void {
  const problems = validateObject(descriptor, child).filter(
    ({ rule }) => rule === "unknown" || rule === "type",
  );
  if (problems.length === 0) return;
  const list = problems.map(({ path, message }) => `${formatPath(path)}: ${message}`).join("; ");
  throw new PermanentError(`cannot apply ${descriptor.kind} "${child.metadata.name}": ${list}`);
}

function controllerOf({ metadata }: Stored): OwnerReference | undefined {
  return metadata.ownerReferences?.find((owner) => owner.controller);
}

function ownedBy({ apiVersion, kind, metadata: { name, uid } }: Stored, child: Child): Child {
  const owner = { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true };
  return {
    ...child,
    metadata: { ...child.metadata, ownerReferences: [...(child.metadata.ownerReferences ?? []), owner] },
  };
}
