import type { Logger } from "../../base/logger.js";
import type { KubeConfigSource } from "../../client/transport.js";
import { plan } from "../../core/plan.js";
import { dependsOn } from "../../core/results.js";
import { handlerState, type Result, type RunStart } from "../../core/state.js";
import type { DryRun, Observer } from "../../engine/cluster.js";
import type { Engine } from "../../engine/engine.js";
import type { Worker } from "../../engine/worker.js";
import { isUsersOwn, typeOf, type Definition } from "../../handlers/definition.js";
import type { Ref, Stored } from "../../schema/object.js";
import type { OperatorDefinition } from "../definition.js";
import type { OperatorOptions } from "../options.js";
import { changesBetween, type PlannedChange } from "./changes.js";
import { storageProblems } from "./explanation.js";
import type { Outcome, Simulation } from "./simulation.js";
import { Snapshot } from "./snapshot.js";

export interface PlanOptions {
  readonly kubeConfig: KubeConfigSource | undefined;
  /** Which of the handled objects to plan for. */
  readonly selects: (object: Stored) => boolean;
  readonly log?: Logger | undefined;
  readonly onProgress?: (done: number, total: number) => void;
}

/** What an operator would do to the cluster as it is now. */
export interface OperatorPlan {
  readonly changes: readonly PlannedChange[];
  /** Where the plan ends although the operator would go on. Without a name it is so for all objects of the kind. */
  readonly incomplete: readonly Incomplete[];
  /** How many objects were looked at. */
  readonly objects: number;
}

export interface Incomplete extends Partial<Ref> {
  readonly kind: string;
  readonly handler: string;
  readonly reason: string;
}

/** With the clock stopped, only a handler that keeps setting itself off runs this often. */
const mostRuns = 10;

export async function planOperator(
  definition: OperatorDefinition,
  { onStartup, onShutdown }: OperatorOptions,
  { kubeConfig, selects, log, onProgress }: PlanOptions,
): Promise<OperatorPlan> {
  const trial = new Trial(definition.name);
  const observer: Observer = {
    around: (run, call) => {
      trial.started(run);
      const { waiting, working } = engine.queue;
      if (trial.objects.size > 0) onProgress?.(trial.objects.size - working, trial.objects.size + waiting);
      return simulation.author.run(run.handler.id, call);
    },
    storing: ({ metadata }, results) => trial.notesOn(metadata).results.push(...results),
    removed: (_handler, { metadata }, action) => action === "release" && trial.released.add(metadata.uid),
  };
  const snapshot = new Snapshot(definition, { kubeConfig, log, observer, dryRun: trial });
  const { engine, simulation } = snapshot;
  const context = { client: snapshot.client, log: snapshot.log, dryRun: true };
  try {
    await onStartup?.(context);
    try {
      await engine.assign(selects);
      await snapshot.take();
      return trial.conclude(engine, simulation);
    } finally {
      engine.stop();
      await onShutdown?.(context);
    }
  } finally {
    await snapshot.close();
  }
}

interface Notes {
  readonly runs: Definition[];
  /** The action before which each `external` handler was stopped. */
  readonly actions: Map<Definition, string>;
  readonly results: Result[];
}

/** Says which handlers may run, notes what they do, and tells it as a plan. */
class Trial implements DryRun {
  /** By uid. */
  readonly objects = new Map<string, Notes>();
  readonly released = new Set<string>();

  constructor(private readonly operator: string) {}

  notesOn({ uid }: Stored["metadata"]): Notes {
    if (!this.objects.has(uid)) this.objects.set(uid, { runs: [], actions: new Map(), results: [] });
    return this.objects.get(uid)!;
  }

  started({ object, handler }: RunStart): void {
    this.notesOn(object.metadata).runs.push(handler);
  }

  withholds({ metadata }: Stored, handler: Definition): boolean {
    const { runs, actions } = this.notesOn(metadata);
    return (
      !isPreviewed(handler) ||
      actions.has(handler) ||
      runs.filter((one) => one === handler).length >= mostRuns
    );
  }

  actionDue({ object, handler }: RunStart, action: string): void {
    this.notesOn(object.metadata).actions.set(handler, action);
  }

  conclude({ controllers, cache }: Engine, { outcomes }: Simulation): OperatorPlan {
    const all = [...outcomes.values()];
    const newUids = new Set(all.flatMap(({ base, after }) => (after && !base ? after.metadata.uid : [])));
    const changes = all.flatMap((outcome) => this.changesOf(outcome, newUids));
    const incomplete: Incomplete[] = [];
    let objects = 0;
    for (const controller of controllers.values()) {
      const { kind } = controller.descriptor;
      const feeds = cache.watches.failing().filter(({ store }) => store === controller.store);
      for (const { namespace, problem } of feeds)
        for (const { id } of controller.kind.handlers.filter(isUsersOwn))
          incomplete.push({ kind, namespace, handler: id, reason: problem });
      for (const worker of controller.all()) {
        objects++;
        this.leftOver(worker, changes, incomplete);
      }
    }
    const byObject = (a: Partial<Ref> & { kind: string }, b: typeof a): number =>
      `${a.namespace} ${a.name} ${a.kind}`.localeCompare(`${b.namespace} ${b.name} ${b.kind}`, "en");
    return { changes: changes.sort(byObject), incomplete: incomplete.sort(byObject), objects };
  }

  private changesOf({ before, after, author }: Outcome, newUids: ReadonlySet<string>): PlannedChange[] {
    const object = after ?? before;
    if (!object) return [];
    const { namespace, name, uid } = object.metadata;
    return changesBetween(before, after, newUids).map(({ action, diff }) => {
      const result = this.objects
        .get(uid)
        ?.results.find(({ operations }) =>
          operations.some(({ field }) => diff.some(({ path }) => path.split(/[.[]/)[1] === field)),
        );
      const handler = (action === "status" ? result?.run.handler.id : undefined) ?? author ?? this.operator;
      const isRelease = action === "update" && this.released.has(uid);
      return { action: isRelease ? "release" : action, kind: object.kind, namespace, name, handler, diff };
    });
  }

  /** Adds what the operator would still have to do for one object. */
  private leftOver(worker: Worker, changes: PlannedChange[], incomplete: Incomplete[]): void {
    const { state } = worker;
    const { namespace, name } = state.object.metadata;
    const subject = { kind: state.kind.descriptor.kind, namespace, name };
    const { verdicts } = plan(state, worker);
    const withheld = state.kind.handlers.filter((handler) => verdicts.of(handler).withheld);
    for (const handler of state.kind.handlers.filter(({ variant }) => variant !== "report")) {
      const { state: verdict, reason, follows, stopped } = verdicts.of(handler);
      const action = this.notesOn(state.object.metadata).actions.get(handler);
      const stops = (why: string): unknown =>
        incomplete.push({ ...subject, handler: handler.id, reason: why });
      if (verdict === "due" && (action || !isPreviewed(handler))) {
        const why = action ? `its \`${action}\` would be called` : `${typeOf(handler)} is due: ${reason}`;
        changes.push({ action: "run", ...subject, handler: handler.id, diff: [], reason: why });
        const { fieldManagers } = state.kind.former;
        if (fieldManagers.length > 0 && handler.owns.length > 0)
          stops(`a child that it applies loses each field of ${fieldManagers.join(", ")} that it leaves out`);
      } else if (verdict === "due") stops(`it keeps running: ${reason}`);
      else if (verdict === "blocked") {
        // What follows a handler that waits, fails or is filtered would not run either.
        const wouldRun = follows ? withheld.some((other) => dependsOn(handler, other)) : isUsersOwn(handler);
        if (wouldRun) stops(reason);
      } else if (
        stopped ||
        ((verdict === "waiting" || verdict === "failed") && handlerState(state, handler).last)
      )
        stops(reason);
    }
    for (const reason of storageProblems(state))
      incomplete.push({ ...subject, handler: state.results[0]?.run.handler.id ?? this.operator, reason });
  }
}

/** These converge, and so are safe to call at any time. An `external` handler is stopped before its actions. */
function isPreviewed({ type }: Definition): boolean {
  return type === "reconcile" || type === "external";
}
