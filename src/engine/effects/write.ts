import { jsonEqual, type JsonObject } from "../../base/json.js";
import { later } from "../../base/timers.js";
import { isOutage, type ApiError } from "../../client/errors.js";
import { hasKept, metadataPatch, type MetadataChange } from "../../core/metadata.js";
import { owedMetadata } from "../../core/plan.js";
import { owedReports } from "../../core/ready.js";
import type { RecordChanges } from "../../core/reduce.js";
import {
  blame,
  dependsOn,
  isRefusal,
  markStored,
  statusWrite,
  type StatusWrite,
} from "../../core/results.js";
import { recordOf, type Result } from "../../core/state.js";
import { Verdicts } from "../../core/verdicts.js";
import type { Definition } from "../../handlers/definition.js";
import { compareVersions, isTerminating } from "../../schema/content.js";
import type { Stored } from "../../schema/object.js";
import type { InvalidResultError } from "../../schema/status/operations.js";
import type { Worker } from "../worker.js";

/** How long a finished result waits to share a write with the next handler's. */
const sharingWindow = 500;

/** Reads the object from the server. The worker hears of any change through the cache. */
export async function refresh({ state, services }: Worker): Promise<void> {
  if (state.phase !== "gone") await services.cache.refresh(state.kind.descriptor, state.object.metadata);
}

/**
 * The only way in which the object itself is written, one write at a time. The status goes before the
 * annotation and the finalizer, so a handler never counts as done before its result is stored.
 */
export function write(worker: Worker, results: boolean): Promise<void> {
  const work = (): Promise<void> => (results ? writeAll(worker) : writeMetadata(worker));
  const written = worker.writing ? worker.writing.then(work) : work();
  const release = (): void => {
    if (worker.writing === writing) worker.writing = undefined;
  };
  const writing = (worker.writing = written.then(release, release));
  return written;
}

/** For when a handler is about to start, and might be slow. A failure shows again in the turn's own write. */
export function writeSoon(worker: Worker, onWritten: () => void): void {
  const { results, successes, stalled, kind } = worker.state;
  if (
    stalled ||
    (results.length + successes.length === 0 && !kind.handlers.some(({ variant }) => variant === "report"))
  )
    return;
  worker.flushTimer ??= later(sharingWindow, () => void write(worker, true).then(onWritten, () => {}));
}

export function cancelWriteSoon(worker: Worker): void {
  clearTimeout(worker.flushTimer);
  worker.flushTimer = undefined;
}

/** Changes a handler's record in the middle of a run. It rejects unless that is stored. */
export async function saveRecord(worker: Worker, handler: Definition, changes: RecordChanges): Promise<void> {
  const record: RecordChanges = recordOf(worker.state, handler);
  if (jsonEqual({ ...record, ...changes }, record)) return;
  worker.dispatch({ type: "recordChanged", handler, changes });
  await write(worker, false);
}

async function writeAll(worker: Worker): Promise<void> {
  cancelWriteSoon(worker);
  const now = worker.now;
  if (worker.state.phase === "active")
    for (const report of owedReports(worker.state, new Verdicts(worker.state, worker), now))
      worker.dispatch({ type: "reported", report, now });
  if (owedMetadata(worker.state, worker)?.urgent) await writeMetadata(worker);
  try {
    if (worker.state.results.length > 0) await writeResults(worker);
  } finally {
    if (owedMetadata(worker.state, worker)) await writeMetadata(worker);
  }
}

async function writeMetadata(worker: Worker): Promise<void> {
  const { cluster } = worker.services;
  let change: MetadataChange | undefined;
  await update(
    worker,
    (latest, observe) =>
      cluster.update(worker.host.kind.descriptor, latest, (current) => {
        change = observe(current) ? owedMetadata(worker.state, worker) : undefined;
        return change && metadataPatch(worker.state, change);
      }),
    (object) => {
      if (!change) return;
      worker.dispatch({ type: "metadataStored", object, now: worker.now });
      if (!hasKept(worker.state, change))
        throw new Error("the finalizer or the state annotation does not stay; is a webhook removing it?");
    },
  );
}

async function writeResults(worker: Worker): Promise<void> {
  try {
    await writeStatus(worker);
  } catch (error) {
    if (!isRefusal(error)) throw error;
    await writeEachResult(worker, error);
  }
  if (isTerminating(worker.object) && worker.state.results.length > 0) {
    worker.warnOnce("a result cannot be stored, and is dropped so that the deletion can go on");
    worker.dispatch({ type: "resultsDropped", now: worker.now });
  }
}

/** After a refusal, so that the result at fault is found and its siblings still land. */
async function writeEachResult(worker: Worker, refusal: ApiError | InvalidResultError): Promise<void> {
  const { results } = worker.state;
  const kept: Result[] = [];
  for (const result of results) {
    if (!worker.state.results.includes(result)) continue;
    if (kept.some(({ run }) => dependsOn(result.run.handler, run.handler))) continue;
    try {
      if (results.length === 1) throw refusal;
      await writeStatus(worker, result);
    } catch (thrown) {
      if (!isRefusal(thrown)) throw thrown;
      const error = blame(thrown, result);
      if (error) worker.dispatch({ type: "resultRefused", result, error, now: worker.now });
    }
    if (worker.state.results.includes(result)) kept.push(result);
  }
  if (kept.length > 0 && !isTerminating(worker.object)) throw refusal;
}

async function writeStatus(worker: Worker, only?: Result): Promise<void> {
  const { cluster, observer } = worker.services;
  let sent: { write: StatusWrite; hasSubresource: boolean } | undefined;
  const patchFor = (hasSubresource: boolean): JsonObject | undefined => {
    const { state } = worker;
    const write = statusWrite(state, worker.now, only);
    sent = { write, hasSubresource };
    observer.storing?.(state.object, write.results);
    // Without a subresource, one request holds it all.
    const metadata = write.patch && !hasSubresource && owedMetadata(markStored(state, write.results), worker);
    return metadata ? { ...write.patch, ...metadataPatch(state, metadata) } : write.patch;
  };
  // This must be known before the watch's news of the write is let through.
  const noteUnanswered = (error: unknown): never => {
    if (sent?.write.patch && isOutage(error))
      worker.dispatch({ type: "statusUnanswered", write: sent.write });
    throw error;
  };
  await update(
    worker,
    (latest, observe) =>
      cluster
        .updateStatus(worker.host.kind.descriptor, latest, (current, hasSubresource) =>
          observe(current) ? patchFor(hasSubresource) : undefined,
        )
        .catch(noteUnanswered),
    (object) => sent && worker.dispatch({ type: "statusStored", object, ...sent, now: worker.now }),
  );
}

/**
 * Keeps the cache in step with one update.
 * @param send Passes each version that it is about to patch to `observe`, which says whether to go on.
 * @param stored Gets the object as it then is, unless it is gone, before the worker hears of any later change.
 */
async function update(
  worker: Worker,
  send: (latest: Stored, observe: (current: Stored) => boolean) => Promise<Stored | undefined>,
  stored: (object: Stored) => void,
): Promise<void> {
  const { object, host, services } = worker;
  const { descriptor } = host.kind;
  const { cache } = services;
  const isGone = (): boolean => worker.state.phase === "gone";
  const observe = (current: Stored): boolean => {
    if (compareVersions(current.metadata.resourceVersion, object.metadata.resourceVersion) < 0) {
      void cache.watches.relist(descriptor, object.metadata.namespace);
      throw new Error("the server has an older version of the object than it had before; was etcd restored?");
    }
    if (current !== object) cache.show(descriptor, current);
    return !isGone();
  };
  if (isGone()) return;

  return cache.writing(descriptor, object.metadata, async () => {
    const written = await send(object, observe);
    // If nothing was sent, the server has not said that it still has this version: etcd may have been restored.
    if (written && written !== object) cache.show(descriptor, written, worker);
    // A kind that is not served answers 404 too, so only a list can say that the object is gone.
    if (!written) await refresh(worker);
    if (!written && !isGone()) throw new Error("the server did not find the object, and then listed it");
    const shown = host.store.objects.get(worker.key);
    const latest = shown?.metadata.uid === object.metadata.uid ? shown : written;
    if (latest) stored(latest);
  });
}
