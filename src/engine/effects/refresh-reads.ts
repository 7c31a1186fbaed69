import type { Definition } from "../../handlers/definition.js";
import type { Worker } from "../worker.js";

/**
 * Reads afresh all that a handler's filter and latest run have read, so that any change shows. Only a new list
 * can confirm the answer of an index or of `list`. Resolves to why something cannot be confirmed, if so.
 */
export async function refreshReads(worker: Worker, handler: Definition): Promise<string | undefined> {
  const { cache, sources } = worker.services;
  const tracked = worker.readsOf(handler);
  const reads = [...tracked.of("filter"), ...tracked.of("run")];

  const relisted = reads.flatMap(([{ by, store }]) =>
    by === "index" || !store.isInstalled() ? [store] : [],
  );
  for (const store of new Set(relisted)) {
    const feeds = cache.watches.feedsOf(store);
    const listed = await Promise.all(feeds.map((feed) => feed.relist()));
    // A kind that is no longer served may still have its objects.
    const confirmed = feeds.every(
      (feed, index) => listed[index] || (feed.isMissing && store.objects.size === 0),
    );
    if (!confirmed) return `${store.descriptor.plural} cannot be listed`;
  }
  for (const [{ by, store }, key] of reads) {
    if (relisted.includes(store) || by === "presence") continue;
    const refs =
      by === "name"
        ? [store.refOf(key)]
        : sources
            .children(store)
            .read(key)
            .map(({ metadata }) => metadata);
    for (const ref of refs) {
      await cache.watches.discover(store.descriptor, ref.namespace);
      if (cache.watches.feedOf(store, ref.namespace)) await cache.refresh(store.descriptor, ref);
    }
  }
  return undefined;
}
