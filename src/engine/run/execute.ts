import { converges, type Definition } from "../../handlers/definition.js";
import { updateDetails } from "../plan/fields.js";
import type { Situation } from "../plan/situation.js";
import type { ObjectWorker } from "../worker.js";
import { pruneChildren } from "./children.js";
import { contextOf, controlOf } from "./context.js";
import { Run, type Ending } from "./run.js";
import { settle } from "./settle.js";

/** Runs a handler, and puts what came of it into memory and the outbox. It never rejects. */
export async function execute(
  worker: ObjectWorker,
  handler: Definition,
  situation: Situation,
  details?: object,
): Promise<void> {
  const run = begin(worker, handler, situation);
  const old = situation.state.records[handler.key]?.old;
  const context = contextOf(
    run,
    handler.type === "onUpdate" ? updateDetails(handler, run.object, old) : details,
  );
  const work = async (): Promise<unknown> => {
    const value = await handler.run(context, controlOf(run));
    if (handler.prune && isComplete(run)) await pruneChildren(run);
    return value;
  };
  await settle(run, await observed(run, () => run.call(work)));
}

/** A daemon runs outside the object's turn. Its ending is settled in a later one. */
export function startDaemon(worker: ObjectWorker, handler: Definition, situation: Situation): void {
  const run = begin(worker, handler, situation);
  const work = (): unknown => handler.run(contextOf(run), controlOf(run));
  const ended = observed(run, () => run.call(work, { endless: true }));
  void ended.then((ending) => worker.post(() => settle(run, ending)));
}

function observed(run: Run, call: () => Promise<Ending>): Promise<Ending> {
  return run.worker.controller.services.observer.around?.(run, call) ?? call();
}

function begin(worker: ObjectWorker, handler: Definition, situation: Situation): Run {
  const memory = worker.memory(handler);
  const input = situation.input(handler);
  const { progress } = memory;
  const retry = progress?.outcome === "retrying" && progress.input === input;
  memory.stale = false;
  memory.wrote = undefined;
  memory.clearReads("run");
  if (converges(handler)) {
    // Owning a kind is a standing read of its children, however they are made.
    for (const kind of handler.owns) {
      const children = worker.controller.services.sources.owned(handler, kind).children();
      children.track(situation.object.metadata.uid, memory.reader("run"));
    }
  }
  return new Run(worker, handler, situation.object, input, retry ? progress.failures + 1 : 1);
}

/** Only a run that got to apply all that it wants can say what is left over. */
function isComplete(run: Run): boolean {
  return !run.isUnfinished && !run.skippedStep && !run.interrupted;
}
