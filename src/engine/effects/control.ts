import { digestFields } from "../../core/fields.js";
import { fingerprint, type Inputs } from "../../core/inputs.js";
import { recordOf } from "../../core/state.js";
import type { RunControl } from "../../handlers/definition.js";
import type { Question } from "../reads.js";
import { removeChildrenElsewhere } from "./prune.js";
import type { Run } from "./run.js";
import { saveRecord } from "./write.js";

/** The most bytes of the state annotation that one handler's inputs may take. */
const largestInputs = 16 * 1024;

/** What crdkit's own composite handlers get beside their context. */
export class Control implements RunControl {
  constructor(private readonly run: Run) {}

  now(): number {
    return this.run.worker.now;
  }

  createdAt(): number | undefined {
    return recordOf(this.run.worker.state, this.run.handler).createdAt;
  }

  saveCreatedAt(createdAt: number | undefined): Promise<void> {
    return saveRecord(this.run.worker, this.run.handler, { createdAt });
  }

  confirm(action: string, options?: { readonly reads: boolean }): Promise<void> {
    const { run } = this;
    const { dryRun } = run.worker.services;
    dryRun?.actionDue(run, action);
    if (dryRun) run.interrupt("this is a dry run");
    return run.confirm(action, options);
  }

  inputsChanged(): boolean {
    return inputsChanged(this.run);
  }

  async saveInputs(known: boolean): Promise<void> {
    const { run } = this;
    // The function before this one may have caught a wait, and so have done only part of its work.
    if (run.waiting) throw run.waiting;
    await saveRecord(run.worker, run.handler, { inputs: known ? inputsOf(run) : undefined });
  }

  removeChildrenElsewhere(): Promise<void> {
    return removeChildrenElsewhere(this.run);
  }
}

function inputsOf({ worker, handler, object, answers = new Map() }: Run): Inputs | undefined {
  const reads = Object.fromEntries(
    Array.from(answers, ([question, answer]) => [question, fingerprint(answer)]),
  );
  if (JSON.stringify(reads).length <= largestInputs)
    return { field: digestFields(handler.fields, object), reads };
  const message =
    "it has made too many reads to store, so `changed` is always true. Use `list` for many objects.";
  worker.warnOnce(message, { handler: handler.id });
  return undefined;
}

/** The stored questions are asked again, and so tracked, since it may be only an action that asks them. */
function inputsChanged({ worker, handler, object, answers }: Run): boolean {
  const { inputs } = recordOf(worker.state, handler);
  if (inputs?.field !== digestFields(handler.fields, object)) return true;
  try {
    // Which object it reads may depend on what `field` leaves out, such as an earlier handler's result.
    if ([...(answers?.keys() ?? [])].some((text) => !Object.hasOwn(inputs.reads, text))) return true;
    const reads = worker.readsOf(handler);
    return Object.entries(inputs.reads).some(
      ([text, then]) => fingerprint(reads.ask(JSON.parse(text) as Question, "run")) !== then,
    );
  } catch {
    // Another release of the operator read something that this one does not declare.
    return true;
  }
}
