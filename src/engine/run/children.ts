import { jsonEqual, valueAt } from "../../base/json.js";
import { contentOfMetadata, objectKey } from "../../cache/content.js";
import { PermanentError } from "../../handlers/errors.js";
import { kindId } from "../../handlers/scope.js";
import type { Descriptor } from "../../schema/kind.js";
import type { KubernetesObject, Ref, Stored } from "../../schema/object.js";
import { formatPath } from "../../schema/problem.js";
import { validateObject } from "../../schema/validate.js";
import { toWire } from "../../schema/wire.js";
import { digest } from "../plan/fields.js";
import { appliers, isApplied } from "./managed-fields.js";
import type { Run } from "./run.js";

type Child = KubernetesObject & { readonly metadata: Ref };

const longestManager = 128;

export async function applyChild(run: Run, given: KubernetesObject): Promise<Stored> {
  run.assertNotOver("apply");
  const { worker, memory } = run;
  const { sources, cache, cluster } = worker.controller.services;
  const store = sources.owned(run.handler, given);
  const desired = asChild(run.object, store.descriptor, given);
  const live = store.read(desired.metadata);
  const key = childKey(desired);
  (run.applied ??= new Set()).add(key);
  if (live) refuseForeign(run.object, live);

  const managers = managersOf(run);
  const manager = (live && managers.find((name) => appliers(live).has(name))) ?? managers[0]!;
  // The server rewrites some values (0.5 becomes "500m"), which only the memory of its answer can tell.
  const known = (): boolean => memory.applied?.get(key) === pairDigest(desired, live!);
  if (live && (isApplied(desired, live, manager) || known())) return live;

  refuseMalformed(store.descriptor, desired);
  worker.wrote = true;
  const applied = await cache.write(
    store.descriptor,
    desired.metadata,
    () => cluster.apply(store.descriptor, desired, manager),
    // A status that moved meanwhile is news even to the writer.
    (reader, response) =>
      reader === memory.reader("run") && jsonEqual(valueAt(live, ["status"]), valueAt(response, ["status"])),
  );
  if (!isApplied(desired, applied, manager))
    (memory.applied ??= new Map()).set(key, pairDigest(desired, applied));
  return applied;
}

/** Deletes the children that this handler applied earlier, but not in this run. */
export async function pruneChildren(run: Run): Promise<void> {
  const { sources, cluster } = run.worker.controller.services;
  const managers = managersOf(run);
  for (const kind of run.handler.owns) {
    const store = sources.owned(run.handler, kind);
    for (const child of store.children().read(run.object.metadata.uid)) {
      const appliedBy = [...appliers(child).keys()];
      const oursAlone = appliedBy.length > 0 && appliedBy.every((manager) => managers.includes(manager));
      if (!oursAlone || child.metadata.deletionTimestamp || run.applied?.has(childKey(child))) continue;
      run.assertNotOver("prune");
      await cluster.delete(store.descriptor, child);
      run.memory.applied?.delete(childKey(child));
      run.log.info({ child: childKey(child) }, "deleted a child that is no longer applied");
    }
  }
}

/** The handler's own field manager, then those of its former ids. Stored on children, so they never change. */
function managersOf({ worker, handler }: Run): string[] {
  return [handler.key, ...handler.formerKeys].map((key) => {
    const prefix = `${worker.controller.services.name}/`;
    const readable = prefix + key;
    const fits = readable.length <= longestManager && /^[ -~]+$/.test(readable);
    return fits ? readable : prefix + digest("", key);
  });
}

function asChild(parent: Stored, descriptor: Descriptor, given: KubernetesObject): Child {
  const { status, ...child } = toWire(given) as unknown as KubernetesObject & { status?: unknown };
  const { name, namespace = parent.metadata.namespace, ownerReferences = [] } = child.metadata;
  const what = `cannot apply ${descriptor.kind} ${JSON.stringify(name ?? "")}`;
  if (!name) throw new PermanentError(`${what}: it needs metadata.name`);
  if (descriptor.namespaced && !namespace) throw new PermanentError(`${what}: it needs metadata.namespace`);
  if (parent.metadata.namespace && (!descriptor.namespaced || namespace !== parent.metadata.namespace)) {
    throw new PermanentError(
      `${what}: a namespaced object can only own objects in its own namespace; use client.apply`,
    );
  }
  const { apiVersion, kind, metadata } = parent;
  const owner = {
    apiVersion,
    kind,
    name: metadata.name,
    uid: metadata.uid,
    controller: true,
    blockOwnerDeletion: true,
  };
  return {
    ...child,
    ...(status !== undefined && !descriptor.statusSubresource && { status }),
    metadata: {
      ...child.metadata,
      name,
      ...(namespace && descriptor.namespaced && { namespace }),
      ownerReferences: [...ownerReferences.filter(({ uid }) => uid !== owner.uid), owner],
    },
  };
}

/** Not permanent: the other controller may be a deleted namesake, whose children are about to go. */
function refuseForeign(parent: Stored, live: Stored): void {
  const controller = live.metadata.ownerReferences?.find((owner) => owner.controller);
  if (!controller || controller.uid === parent.metadata.uid) return;
  throw new Error(
    `cannot apply ${live.kind} "${live.metadata.name}": it is controlled by ${controller.kind} ` +
      `"${controller.name}" (uid ${controller.uid}); give the child another name`,
  );
}

/** The server answers these mistakes in an apply with a bare 500. */
function refuseMalformed(descriptor: Descriptor, child: Child): void {
  const problems = validateObject(descriptor, child).filter(
    ({ rule }) => rule === "unknown" || rule === "type",
  );
  if (problems.length === 0) return;
  const list = problems.map(({ path, message }) => `${formatPath(path)}: ${message}`).join("; ");
  throw new PermanentError(`cannot apply ${descriptor.kind} "${child.metadata.name}": ${list}`);
}

function childKey(child: Child): string {
  return `${kindId(child)} ${objectKey(child.metadata)}`;
}

function pairDigest(desired: Child, live: Stored): string {
  return digest("", [desired, { ...live, metadata: contentOfMetadata(live.metadata), status: undefined }]);
}
