import type { Store } from "../../cache/store.js";
import { ignoreNotFound } from "../../client/errors.js";
import { pruning, removal, type Child, type Removal } from "../../core/children.js";
import { isElsewhere, keysOfParent, markKey } from "../../core/ownership.js";
import { recordOf } from "../../core/state.js";
import { recurs } from "../../core/traits.js";
import { isGlob } from "../../handlers/namespaces.js";
import { kindId } from "../../handlers/scope.js";
import { groupOf } from "../../handlers/webhooks/define.js";
import { objectKey } from "../../schema/content.js";
import type { Stored } from "../../schema/object.js";
import { childKey, mostAttempts, removeChild } from "./children.js";
import type { Run } from "./run.js";
import { saveRecord } from "./write.js";

/** When pruning that was put off is tried again, unless a change brings that sooner. */
const pruneRetry = 5_000;

/** Deletes the children that this handler applied earlier, but not in this run. */
export async function pruneChildren(run: Run): Promise<void> {
  const { worker, handler } = run;
  // Only a run that got to apply all that it wants can say what is left over.
  if (run.skippedStep || run.interrupted || (run.requeueDelay !== undefined && !recurs(handler))) return;
  const { sources } = worker.services;
  const applied = new Set(Array.from(run.applied?.values() ?? [], identityOf));
  const decide = (child: Stored): Removal | undefined =>
    applied.has(identityOf(child)) ? undefined : pruning({ ...run.applier, parent: worker.object }, child);
  const [uid] = keysOfParent(run.object);
  const leftOver = sources
    .of(handler, "owns")
    .filter((store) => store.isInstalled())
    .flatMap((store) =>
      sources
        .children(store)
        .read(uid)
        .filter(decide)
        .map((child) => ({ store, child })),
    );

  let doubt = leftOver.length > 0 ? await run.refreshReads() : undefined;
  for (const { store, child } of leftOver)
    doubt ??= await remove(run, store, child, decide, "that is no longer applied");
  if (doubt === undefined) return;
  run.log.info(`pruning is put off, because ${doubt}`);
  run.requeueDelay = Math.min(run.requeueDelay ?? Infinity, pruneRetry);
}

/** It has no API version: a handler that owns a kind in two versions sees each child in both. */
function identityOf({ apiVersion, kind, metadata }: Child): string {
  return `${groupOf(apiVersion)}/${kind} ${objectKey(metadata)}`;
}

/** Does what the garbage collector cannot. The cache may lack a child that is very new, so it asks the server. */
export async function removeChildrenElsewhere(run: Run): Promise<void> {
  const { worker, handler, object } = run;
  const { name, sources, cluster } = worker.services;
  // The `orphan` finalizer is gone within moments, so a fresh read may be too late to tell the policy.
  if (!worker.state.deletion) run.wait("the watch has yet to show how the object was deleted", 1_000);
  if (worker.state.deletion === "orphan") await saveRecord(worker, handler, { orphans: true });
  const { orphans = false } = recordOf(worker.state, handler);
  const decide = (child: Stored): Removal | undefined =>
    isElsewhere(object.metadata, child.metadata) ? removal(run.applier, child, orphans) : undefined;

  const labelSelector = `${markKey(name)}=${object.metadata.uid}`;
  for (const store of new Set(
    handler.ownsElsewhere.flatMap((kind) => sources.ofKind(handler, "owns", kindId(kind))),
  )) {
    const { namespaces } = store.scope;
    for (const namespace of !namespaces || namespaces.some(isGlob) ? [undefined] : namespaces) {
      const listing = cluster.list(store.descriptor, { namespace, labelSelector });
      for (const child of (await (store.optional ? listing.catch(ignoreNotFound) : listing)) ?? []) {
        const doubt = await remove(run, store, child, decide, "in another namespace");
        if (doubt !== undefined) run.wait(`the clean-up was put off, because ${doubt}`);
      }
    }
  }
}

/** Resolves to the reason for which it must be put off, if it must. */
async function remove(
  run: Run,
  store: Store,
  known: Stored,
  decide: (child: Stored) => Removal | undefined,
  which: string,
): Promise<string | undefined> {
  let child: Stored | undefined = known;
  for (let attempt = 1; attempt <= mostAttempts; attempt++) {
    if (child?.metadata.uid !== known.metadata.uid || !decide(child)) return undefined;
    const doubt = await run.doubt("prune", { reads: true });
    const decision = decide(child);
    if (doubt !== undefined || !decision) return doubt;
    const { done, left }: Awaited<ReturnType<typeof removeChild>> = await removeChild(
      run,
      store,
      child,
      decision,
    );
    if (done)
      run.log.info(
        { child: childKey(known) },
        `${decision.action === "delete" ? "deleted" : "let go of"} a child ${which}`,
      );
    if (done) run.worker.services.observer.removed?.(run.handler, known, decision.action);
    child = done ? undefined : left;
  }
  return "someone else keeps changing the child";
}
