import { backoffDelay } from "../base/backoff.js";
import { RateLimit } from "../base/rate-limit.js";
import { toError } from "../base/to-error.js";
import { converges, storesProgress, type Definition } from "../handlers/definition.js";
import { plan, type Plan } from "./plan/plan.js";
import { isOutage } from "./plan/progress.js";
import { isTerminating, type Situation } from "./plan/situation.js";
import { execute, startDaemon } from "./run/execute.js";
import type { ObjectWorker } from "./worker.js";

const refusalBackoff = { initial: 200, max: 30_000 };
/** Short, so that work resumes soon. It is the retry line that spares the server. */
const outageBackoff = { initial: 200, max: 2_000 };
/** An object whose changes keep leading to writes gets this many passes at once, and then one a second. */
const paceBurst = 30;

/** One turn for one object: plan, run what is due, write, and plan the next wake-up. It never rejects. */
export async function pass(worker: ObjectWorker): Promise<void> {
  const { retries } = worker.controller;
  retries.leave(worker);
  try {
    if (worker.phase === "active") await handle(worker);
    else await windDown(worker);
    if (worker.writeFailures > 0) retries.succeeded();
    worker.writeFailures = 0;
  } catch (thrown) {
    retryLater(worker, toError(thrown));
  }
}

function retryLater(worker: ObjectWorker, error: Error): void {
  const failures = ++worker.writeFailures;
  const outage = isOutage(error);
  const delay = backoffDelay(failures, outage ? outageBackoff : refusalBackoff);
  // The 1st, 2nd, 4th, 8th and so on, so that a long outage does not flood the log.
  const level = !outage || Number.isInteger(Math.log2(failures)) ? "error" : "debug";
  const fields = { error: error.message, failures, retryInMs: Math.round(delay) };
  worker.logger()[level](fields, "a write failed, and will be retried without running handlers again");
  worker.wakeAt(Date.now() + delay, outage ? () => worker.controller.retries.join(worker) : undefined);
}

async function handle(worker: ObjectWorker): Promise<void> {
  if (!worker.controller.isReadyFor(worker) || isSlowedDown(worker)) return;
  const ran = new Set<Definition>();
  let reacted = worker.inbox.length > 0;
  worker.wrote = false;

  for (;;) {
    if (worker.inbox.length > 0) await emptyInbox(worker);
    if (worker.outbox.isWriting || worker.outbox.owesPreparation) await keepBooks(worker);
    if (worker.phase !== "active" || worker.vanished) return;
    // A process that was paused past its Lease may get here before anything has told the worker.
    if (!worker.controller.services.owns(worker.object)) return;

    const situation = observe(worker);
    const verdicts = plan(situation);
    follow(worker, verdicts);
    const due = situation.handlers.filter((handler) => verdicts.get(handler)?.standing === "due");
    const next = worker.stragglers === 0 ? due.find((handler) => !ran.has(handler)) : undefined;
    if (!next) {
      // A handler runs once a pass, so that one object cannot keep its place in the queue.
      if (due.length > 0 && worker.stragglers === 0) worker.wake();
      worker.wakeAt(nextWakeUp(verdicts));
      break;
    }
    if (worker.inherited && storesProgress(next)) {
      await catchUp(worker);
      continue;
    }
    ran.add(next);
    reacted ||= !verdicts.get(next)?.scheduled;
    worker.outbox.flushSoon();
    if (next.type === "daemon") startDaemon(worker, next, situation);
    else await execute(worker, next, situation);
  }

  if (!worker.outbox.isEmpty) await worker.outbox.flush();
  if (reacted && worker.wrote) (worker.pace ??= new RateLimit(paceBurst, 1_000)).spend(Date.now());
}

/** Two controllers that fight over a field would otherwise go as fast as the server can. */
function isSlowedDown(worker: ObjectWorker): boolean {
  const now = Date.now();
  const delay = isTerminating(worker.object) ? 0 : (worker.pace?.delay(now) ?? 0);
  if (delay === 0) return false;
  worker.warnOnce(
    "the object keeps changing after each write, and is slowed to one pass a second; is another controller undoing them?",
  );
  worker.wakeAt(now + delay);
  return true;
}

async function emptyInbox(worker: ObjectWorker): Promise<void> {
  // What arrives meanwhile has woken the worker again.
  for (let left = worker.inbox.length; left > 0; left--) {
    if (worker.stragglers > 0 && worker.phase !== "gone") return;
    await worker.inbox.shift()!();
  }
}

/** On return no write is in flight, and the finalizer and state are what the latest object calls for. */
async function keepBooks(worker: ObjectWorker): Promise<void> {
  const { outbox } = worker;
  await outbox.idle();
  for (let writes = 0; worker.phase === "active" && !worker.vanished && outbox.owesPreparation; writes++) {
    if (writes === 3)
      throw new Error("the finalizer or the state annotation does not stay; is a webhook removing it?");
    await outbox.flushBooks();
  }
}

function observe(worker: ObjectWorker): Situation {
  worker.outbox.notice(worker.object);
  const situation = worker.situation();
  if (situation.state.problem === "corrupt")
    worker.warnOnce("the state annotation is corrupt, and counts as empty");
  if (situation.state.problem === "newer") {
    worker.warnOnce("the state annotation is from a newer crdkit; handlers that need it wait for an upgrade");
  }
  for (const handler of situation.handlers) {
    const memory = worker.memory(handler);
    memory.stale ||= missedGeneration(worker, handler);
    if (handler.idle === 0 || memory.idleInput === situation.input(handler)) continue;
    memory.idleInput = situation.input(handler);
    memory.changedAt = situation.now;
  }
  return situation;
}

/** A spec that was changed and changed back has its old digest, but the stored `observedGeneration` is behind. */
function missedGeneration(worker: ObjectWorker, handler: Definition): boolean {
  const { wrote } = worker.memory(handler);
  if (!wrote?.operations.length || !worker.controller.generationFollowsSpec) return false;
  const seesWholeSpec = handler.fields?.some((path) => path.join(".") === "spec") ?? true;
  return seesWholeSpec && wrote.generation !== worker.object.metadata.generation;
}

/** Carries out the verdicts that run nothing. */
function follow(worker: ObjectWorker, verdicts: Plan): void {
  for (const [handler, { standing }] of verdicts) {
    const memory = worker.memory(handler);
    if (standing === "inactive") memory.run?.interrupt("the daemon is no longer wanted for this object");
    if ((standing === "inactive" || standing === "needless") && !memory.running) memory.reset();
    // What it comes after is running again, and it may build on that result.
    if (standing === "blocked" && converges(handler) && memory.progress?.outcome === "succeeded")
      memory.stale = true;
  }
}

function nextWakeUp(verdicts: Plan): number | undefined {
  let time = Infinity;
  for (const { wakeAt = Infinity } of verdicts.values()) time = Math.min(time, wakeAt);
  return time === Infinity ? undefined : time;
}

async function catchUp(worker: ObjectWorker): Promise<void> {
  const { descriptor, services } = worker.controller;
  const latest = await services.cluster.refresh(descriptor, worker.object);
  if (latest) services.cache.overlay(descriptor, latest);
  worker.vanished = !latest;
  worker.inherited = false;
}

/** Finishes with an object that is gone, or that is no longer this process's to handle. */
async function windDown(worker: ObjectWorker): Promise<void> {
  if (!worker.controller.isTurnOf(worker)) return;
  await emptyInbox(worker);
  if (worker.phase === "released" && !worker.outbox.isEmpty) {
    await worker.outbox.flush().catch((thrown: unknown) => {
      worker
        .logger()
        .error({ error: toError(thrown).message }, "a last write failed, so its handlers will run again");
    });
  }
  const waits =
    worker.isRunning || worker.inbox.length > 0 || (worker.stragglers > 0 && worker.phase !== "gone");
  if (waits) return;
  if (worker.phase === "gone") await runOptionalDeletes(worker);
  worker.controller.retire(worker);
}

/** They hold no finalizer, so the object often goes before they have run. They get one attempt. */
async function runOptionalDeletes(worker: ObjectWorker): Promise<void> {
  for (const handler of worker.controller.handlers) {
    if (!handler.optional || worker.stragglers > 0) continue;
    const { object } = worker;
    const deletionTimestamp = object.metadata.deletionTimestamp ?? new Date().toISOString();
    const situation = worker.situation({ ...object, metadata: { ...object.metadata, deletionTimestamp } });
    if (plan(situation).get(handler)?.standing === "due") await execute(worker, handler, situation);
  }
}
