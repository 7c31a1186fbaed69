import { ApiError, ConnectionError } from "../../client/errors.js";
import type { Failure } from "../../core/state.js";
import type { EventInput } from "../../handlers/context.js";
import { PermanentError, TemporaryError, Waiting } from "../../handlers/errors.js";
import { InvalidResultError } from "../../schema/status/operations.js";
import type { Worker } from "../worker.js";
import { contextOf } from "./context.js";
import { Run } from "./run.js";

/** Their stacks would say nothing that their messages do not. */
const expectedErrors = [
  TemporaryError,
  PermanentError,
  Waiting,
  InvalidResultError,
  ApiError,
  ConnectionError,
];

export function announce(worker: Worker, event: Required<EventInput>): void {
  worker.services.log.info(worker.logFields(), event.message);
  worker.services.cluster.postEvent(worker.object, event);
}

export function reportSuccesses(worker: Worker): void {
  for (const { run, quiet } of worker.state.successes)
    worker.services.log[quiet ? "debug" : "info"](
      worker.logFields({ handler: run.handler.id, cause: run.cause }),
      `handler "${run.handler.id}" succeeded`,
    );
  worker.dispatch({ type: "successesReported" });
}

/** Logs a failure, posts its Event, and asks `onError` what to store. It never rejects. */
export async function reportFailure(worker: Worker, failure: Failure, callsOnError: boolean): Promise<void> {
  const { error, dueAt, dropped } = failure;
  const run = new Run(worker, failure.run, false);
  const { handler } = run;
  const final = dueAt === undefined;
  let value: unknown;
  if (dropped) run.log.error({ error: error.message }, dropped);
  else announceFailure(run, failure);

  if (!dropped && callsOnError && handler.onError) {
    const ending = await run.call(() => handler.onError!(contextOf(run, { error, final })));
    if ("value" in ending) value = ending.value;
    else
      run.log.error({ error: ("error" in ending ? ending.error : ending.waiting).message }, "onError failed");
  }
  while (worker.writing) await worker.writing;
  const hasReads = Boolean(worker.readsSoFar(handler)?.of("run").length);
  worker.dispatch({ type: "failureHandled", value, hasReads, now: worker.now });
}

export function reportRequestFailure(worker: Worker, error: Error): void {
  const { log } = worker.services;
  const { phase, retry } = worker.state;
  const { failures, at, outage } = retry!;
  if (phase === "released")
    return log.error(
      worker.logFields({ error: error.message }),
      "a last write failed, so its handlers will run again",
    );
  // The 1st, 2nd, 4th, 8th and so on, so that a long outage does not flood the log.
  const level = !outage || Number.isInteger(Math.log2(failures)) ? "error" : "debug";
  const fields = worker.logFields({ error: error.message, failures, retryInMs: Math.round(at - worker.now) });
  log[level](fields, "a write failed, and will be retried without running handlers again");
}

function announceFailure(
  { worker, handler, object, attempt, cause, log }: Run,
  { error, dueAt }: Failure,
): void {
  const { cluster, observer } = worker.services;
  const fields = {
    attempt,
    cause,
    error: error.message,
    ...(dueAt !== undefined && { retryInMs: Math.max(0, Math.round(dueAt - worker.now)) }),
    ...(!expectedErrors.some((type) => error instanceof type) && { stack: error.stack }),
  };
  const what = error instanceof InvalidResultError ? "returned an invalid result" : "failed";
  const next = dueAt === undefined ? "is not retried until something changes" : "will be retried";
  const level = error instanceof TemporaryError && dueAt !== undefined ? "warn" : "error";
  log[level](fields, `handler "${handler.id}" ${what}, and ${next}`);
  const warning = error instanceof TemporaryError && error["~warning"];
  if (warning) worker.warnOnce(warning, { handler: handler.id });
  const message = `Handler "${handler.id}" ${what}: ${error.message}`;
  cluster.postEvent(object, { type: "Warning", reason: "HandlerFailed", message });
  observer.failed?.(handler, error, dueAt === undefined);
}
