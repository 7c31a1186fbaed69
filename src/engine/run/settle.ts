import { toError } from "../../base/to-error.js";
import { ApiError, ConnectionError } from "../../client/errors.js";
import { runsOnce, storesProgress } from "../../handlers/definition.js";
import { PermanentError, TemporaryError } from "../../handlers/errors.js";
import type { Stored } from "../../schema/object.js";
import { InvalidResultError, toOperations, type Operation } from "../../schema/status/operations.js";
import { seenRecord } from "../plan/fields.js";
import { afterFailure, type Progress } from "../plan/progress.js";
import type { HandlerRecord } from "../plan/state.js";
import { contextOf } from "./context.js";
import { Run, type Ending } from "./run.js";

/** Turns the way a run ended into progress, and into what must be written. */
export async function settle(run: Run, ending: Ending): Promise<void> {
  const { worker, memory, handler } = run;
  await worker.outbox.idle();
  memory.run = undefined;
  if ("error" in ending) {
    if (run.interrupted) run.log.debug({ error: ending.error.message }, "interrupted");
    else await fail(run, ending.error);
    return;
  }
  try {
    const operations = toOperations(ending.value, handler.into);
    if (run.isUnfinished) await keepUndone(run, operations);
    succeed(run, operations);
  } catch (thrown) {
    await refuse(run, toError(thrown));
  }
}

/** For a run whose function succeeded, but whose result cannot be stored. */
export async function refuse(run: Run, error: Error): Promise<void> {
  if (run.handler.type !== "onDelete") return fail(run, error);
  run.log.error(
    { error: error.message },
    "its result is invalid, and is dropped so that the deletion can go on",
  );
  succeed(run, []);
}

function succeed(run: Run, operations: readonly Operation[]): void {
  const { worker, handler, memory, input, isUnfinished } = run;
  if (isUnfinished) worker.outbox.add({ run, operations, success: false });
  else worker.outbox.add({ run, operations, success: true }, (after) => successRecord(run, after));

  const delay = Math.min(run.requeueDelay ?? Infinity, handler.every ?? Infinity);
  const dueAt = delay === Infinity ? undefined : Date.now() + delay;
  memory.progress = { outcome: isUnfinished ? "unfinished" : "succeeded", input, failures: 0, dueAt };
  if (isUnfinished) return;
  memory.record = undefined;
  if (handler.type === "daemon" && run.interrupted) memory.reset();
  if (runsOnce(handler)) memory.clearReads("filter");
  if (runsOnce(handler) || handler.type === "onEvent") memory.clearReads("run");
}

function successRecord({ worker, handler, object }: Run, after: Stored): HandlerRecord | undefined {
  if (handler.type === "onUpdate") return seenRecord(handler, object);
  if (!storesProgress(handler)) return undefined;
  return worker.situation(after).isDone(handler) ? {} : { done: true };
}

async function fail(run: Run, error: Error): Promise<void> {
  const { worker, handler, memory } = run;
  const progress = afterFailure(handler, run, error, Date.now());
  const final = progress.outcome === "failed";
  memory.progress = progress;
  report(run, error, progress);
  worker.controller.services.observer.failed?.(handler, error, final);
  if (worker.phase === "gone") return;

  // What a tracked read said cannot be checked after a restart, and a new build may mend an invalid result.
  const lasts =
    final && storesProgress(handler) && !memory.hasReads && !(error instanceof InvalidResultError);
  const record = (): HandlerRecord | undefined =>
    lasts ? { ...worker.outbox.record(handler), failed: run.input } : undefined;
  try {
    const operations = await callOnError(run, error, final);
    await keepUndone(run, operations);
    if (lasts || operations.length > 0) worker.outbox.add({ run, operations, success: false }, record);
  } catch (thrown) {
    run.log.error({ error: toError(thrown).message }, "onError failed");
  }
}

/** A result that is no success must not pass for one by setting the `into` field, so that is noted first. */
async function keepUndone({ worker, handler }: Run, operations: readonly Operation[]): Promise<void> {
  if (!operations.some(({ field }) => field === handler.doneField)) return;
  // What cannot be saved now stays in the outbox.
  await worker.outbox.save(handler, { ...worker.outbox.record(handler), done: false }).catch(() => {});
  await worker.outbox.idle();
}

async function callOnError(failed: Run, error: Error, final: boolean): Promise<readonly Operation[]> {
  const { worker, handler, memory } = failed;
  const { onError } = handler;
  if (!onError) return [];
  const run = new Run(worker, handler, failed.object, failed.input, failed.attempt);
  const ending = await run.call(() => onError(Object.assign(contextOf(run), { error, final })));
  await worker.outbox.idle();
  memory.run = undefined;
  if ("error" in ending) throw ending.error;
  return toOperations(ending.value);
}

function report({ worker, handler, object, attempt, log }: Run, error: Error, { dueAt }: Progress): void {
  const expected = [TemporaryError, PermanentError, InvalidResultError, ApiError, ConnectionError];
  const fields = {
    attempt,
    error: error.message,
    ...(dueAt !== undefined && { retryInMs: Math.max(0, Math.round(dueAt - Date.now())) }),
    ...(!expected.some((type) => error instanceof type) && { stack: error.stack }),
  };
  const what = error instanceof InvalidResultError ? "returned an invalid result" : "failed";
  const next = dueAt === undefined ? "is not retried until something changes" : "will be retried";
  const level = error instanceof TemporaryError && dueAt !== undefined ? "warn" : "error";
  log[level](fields, `handler "${handler.id}" ${what}, and ${next}`);
  const message = `Handler "${handler.id}" ${what}: ${error.message}`;
  worker.controller.services.cluster.postEvent(object, { type: "Warning", reason: "HandlerFailed", message });
}
