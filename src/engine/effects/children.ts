import type { Store } from "../../cache/store.js";
import { managersOf, type Child, type Removal } from "../../core/children.js";
import { kindId } from "../../handlers/scope.js";
import { objectKey } from "../../schema/content.js";
import type { Ref, Stored } from "../../schema/object.js";
import type { Run } from "./run.js";

/** How many requests one child gets in one go, if it keeps changing first. */
export const mostAttempts = 10;

export function childKey(child: Child): string {
  return `${kindId(child)} ${objectKey(child.metadata)}`;
}

/** Sends one write to a child, and shows its reply in the cache. */
export function writeChild(
  run: Run,
  { descriptor }: Store,
  ref: Ref,
  send: () => Promise<Stored | undefined>,
): Promise<Stored | undefined> {
  const { worker, handler } = run;
  const { cache } = worker.services;
  run.assertMayAct("apply");
  return cache.writing(descriptor, ref, async () => {
    const written = await send();
    if (!written) return undefined;
    cache.show(descriptor, written, worker.readsOf(handler));
    worker.dispatch({ type: "wroteElsewhere" });
    return written;
  });
}

/**
 * Deletes this very version of a child, or lets go of it. Confirm the parent just before.
 * Resolves to whether that was done, and to what the server has under the name afterwards.
 */
export async function removeChild(
  run: Run,
  store: Store,
  child: Stored,
  removal: Removal,
  policy: "Background" | "Orphan" = "Background",
): Promise<{ readonly done: boolean; readonly left: Stored | undefined }> {
  const { worker, handler } = run;
  const { cache, cluster } = worker.services;
  const { descriptor } = store;
  const { metadata } = child;
  if (removal.action === "release") {
    const left = await writeChild(run, store, metadata, () =>
      cluster.patch(descriptor, child, removal.patch, managersOf(run.applier)[0]!),
    );
    return left ? { done: true, left } : { done: false, left: await cache.refresh(descriptor, metadata) };
  }
  run.assertMayAct("delete");
  return cache.writing(descriptor, metadata, async () => {
    const done = await cluster.delete(descriptor, child, policy);
    if (!done) return { done, left: await cache.refresh(descriptor, metadata) };
    worker.rewrites?.delete(`${handler.key} ${childKey(child)}`);
    return { done, left: await cache.readBack(descriptor, metadata, worker.readsOf(handler)) };
  });
}
