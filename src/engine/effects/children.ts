import type { Store } from "../../cache/store.js";
import { isNamespaceTerminating } from "../../client/errors.js";
import {
  asChild,
  isPrunable,
  managersOf,
  planApply,
  refuseMalformed,
  type Child,
} from "../../core/children.js";
import { digest } from "../../core/fields.js";
import type { Ending } from "../../core/runs.js";
import { recurs, traitsOf } from "../../core/traits.js";
import { Waiting } from "../../handlers/errors.js";
import { kindId } from "../../handlers/scope.js";
import { contentOfMetadata, objectKey } from "../../schema/content.js";
import type { KubernetesObject, Stored } from "../../schema/object.js";
import type { Run } from "./run.js";

/** How often a request is decided anew because its child changed first. */
const mostAttempts = 8;
/** When pruning that was put off is tried again, unless a change brings that sooner. */
const pruneRetry = 5_000;
/** How long a namespace is taken to be terminating before the server is asked again. */
const terminatingFor = 10_000;

/** Every request names the version of the child that it was decided from, so a stale cache costs only a read. */
export async function applyChild(run: Run, given: KubernetesObject): Promise<Stored> {
  const { worker, handler } = run;
  const { name, sources, cache } = worker.services;
  run.assertMayAct("apply");
  if (worker.state.phase === "gone") throw new Error("apply was called after the object had been deleted");
  const stores = sources.ofKind(handler, "owns", given);
  const store = stores[0]!;
  const child = asChild(run.object, store.descriptor, given);
  const key = childKey(child);
  const reads = worker.readsOf(handler);
  (run.applied ??= new Set()).add(key);

  let live = stores.map((one) => one.read(child.metadata)).find((object) => object);
  for (let attempt = 1; ; attempt++) {
    const plan = planApply(run.basis, child, live, managersOf(name, handler));
    if (plan.action === "keep") return live!;
    // The server rewrites some values (0.5 becomes "500m"), which only the memory of its answer can tell.
    const memory = `${handler.key} ${key}`;
    if (live && worker.rewrites?.get(memory) === pairDigest(plan.desired, live)) return live;

    refuseMalformed(store.descriptor, plan.desired);
    if (plan.action === "adopt") await run.confirm("apply");
    // As in `get(Secret, ref) ?? apply(secretWithRandomPassword)`, the content may rest on that read.
    if (reads.wasRewritten(store, child.metadata)) run.wait(`${key} changed after the handler had read it`);
    const applied = await send(run, store, plan.body, plan.manager, plan.action === "create");
    if (applied && planApply(run.basis, child, applied, [plan.manager]).action !== "keep")
      (worker.rewrites ??= new Map()).set(memory, pairDigest(plan.desired, applied));
    if (applied) return applied;
    if (attempt === mostAttempts) throw new Error(`cannot apply ${key}: someone else keeps changing it`);
    live = await cache.refresh(store.descriptor, child.metadata);
  }
}

async function send(
  run: Run,
  { descriptor }: Store,
  body: Child,
  manager: string,
  creates: boolean,
): Promise<Stored | undefined> {
  const { worker, handler } = run;
  const { cache, cluster, terminatingNamespaces } = worker.services;
  const { namespace = "" } = body.metadata;
  const futile =
    creates && (terminatingNamespaces.get(namespace) ?? 0) > Date.now() && inTerminatingNamespace(run);
  if (futile) run.wait(futile.waiting.message, futile.waiting.delay);
  run.assertMayAct("apply");
  return cache.writing(descriptor, body.metadata, async () => {
    const applied = await cluster.apply(descriptor, body, manager).catch((error: unknown) => {
      if (isNamespaceTerminating(error)) {
        for (const [other, until] of terminatingNamespaces)
          if (until < Date.now()) terminatingNamespaces.delete(other);
        terminatingNamespaces.set(namespace, Date.now() + terminatingFor);
      }
      throw error;
    });
    if (applied) cache.show(descriptor, applied, worker.readsOf(handler));
    if (applied) worker.dispatch({ type: "wroteElsewhere" });
    return applied;
  });
}

/** The object is about to be deleted too, so that is no failure. But a delete handler would hold the namespace up. */
export function inTerminatingNamespace({ handler }: Run): Extract<Ending, { waiting: Waiting }> | undefined {
  if (traitsOf(handler).stage !== "live") return undefined;
  return {
    waiting: new Waiting("nothing can be created in a namespace that is being deleted", terminatingFor),
  };
}

/** Deletes the children that this handler applied earlier, but not in this run. */
export async function pruneChildren(run: Run): Promise<void> {
  const { worker, handler } = run;
  const { name, sources } = worker.services;
  // Only a run that got to apply all that it wants can say what is left over.
  if (run.skippedStep || run.interrupted || (run.requeueDelay !== undefined && !recurs(handler))) return;
  const managers = managersOf(name, handler);
  const isLeftOver = (child: Stored): boolean =>
    !run.applied?.has(childKey(child)) && isPrunable(worker.object, child, managers);
  const leftOver = sources.of(handler, "owns").flatMap((store) =>
    store
      .children()
      .read(run.object.metadata.uid)
      .filter(isLeftOver)
      .map((child) => ({ store, child })),
  );
  if (leftOver.length === 0) return;

  await refreshReads(run);
  for (const { store, child } of leftOver) {
    const doubt = await deleteChild(run, store, child, isLeftOver);
    if (doubt === undefined) continue;
    run.log.info({ child: childKey(child) }, `pruning is put off, because ${doubt}`);
    run.requeueDelay = Math.min(run.requeueDelay ?? Infinity, pruneRetry);
    return;
  }
}

/** Brings all that the run has read up to the present. What has changed then shows as `moved`. */
async function refreshReads({ worker, handler }: Run): Promise<void> {
  const { cache } = worker.services;
  const reads = [...worker.readsOf(handler).ofRun];
  for (const store of new Set(reads.flatMap(([{ by, store }]) => (by === "index" ? [store] : [])))) {
    const listed = await Promise.all(cache.feedsOf(store).map((feed) => feed.relist()));
    if (listed.includes(false))
      throw new Error(`nothing was pruned, because ${store.descriptor.plural} cannot be listed`);
  }
  for (const [{ by, store }, key] of reads) {
    if (by === "index") continue;
    const refs =
      by === "name"
        ? [store.refOf(key)]
        : store
            .children()
            .read(key)
            .map(({ metadata }) => metadata);
    for (const ref of refs) {
      await cache.discover(store.descriptor, ref.namespace);
      if (cache.feedOf(store, ref.namespace)) await cache.refresh(store.descriptor, ref);
    }
  }
}

/** Resolves to the reason for which it must wait, if it must. */
async function deleteChild(
  run: Run,
  store: Store,
  { metadata }: Stored,
  isLeftOver: (child: Stored) => boolean,
): Promise<string | undefined> {
  const { worker, handler } = run;
  const { cache, cluster } = worker.services;
  const reads = worker.readsOf(handler);
  for (let attempt = 1; attempt <= mostAttempts; attempt++) {
    const doubt =
      (await run.doubt("prune")) ?? (reads.moved ? "something that the handler read has changed" : undefined);
    const child = store.read(metadata);
    if (doubt !== undefined || child?.metadata.uid !== metadata.uid || !isLeftOver(child)) return doubt;
    const deleted = await cache.writing(store.descriptor, metadata, async () => {
      const done = await cluster.delete(store.descriptor, child);
      await (done
        ? cache.readBack(store.descriptor, metadata, reads)
        : cache.refresh(store.descriptor, metadata));
      return done;
    });
    if (!deleted) continue;
    worker.rewrites?.delete(`${handler.key} ${childKey(child)}`);
    run.log.info({ child: childKey(child) }, "deleted a child that is no longer applied");
    return undefined;
  }
  return "someone else keeps changing the child";
}

function childKey(child: Child): string {
  return `${kindId(child)} ${objectKey(child.metadata)}`;
}

function pairDigest(desired: Child, live: Stored): string {
  return digest("", [desired, { ...live, metadata: contentOfMetadata(live.metadata), status: undefined }]);
}
