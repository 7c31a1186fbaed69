import { milliseconds } from "../../base/duration.js";
import { pause } from "../../client/abort.js";
import { targetOf } from "../../client/paths.js";
import type { Stored } from "../../schema/object.js";
import { activityOf, retryHorizon, storesOf } from "../activity.js";
import { HeldEvents } from "./held-events.js";
import { Life } from "./life.js";
import type { Fate } from "./mortal-transport.js";
import type { CrashTestOptions, CrashTestRun } from "./options.js";
import { recreatedSince, snapshotOf, type Snapshot } from "./snapshot.js";
import { Survey } from "./survey.js";
import type { Workloads } from "./workloads.js";

export interface CrashPoint {
  readonly when: "before" | "after";
  /** Counted from 1, within one step. */
  readonly write: number;
}

export interface Lag {
  /** The plural of the kind whose watch lags. */
  readonly resource: string;
  /** Whether a new operator takes over before the watch catches up. */
  readonly restart: boolean;
}

/** What came of a step or a restart. */
export interface Outcome {
  readonly writes: readonly string[];
  readonly snapshot: Snapshot;
  /** The plurals of the watched kinds whose objects changed. */
  readonly changed: readonly string[];
  /** The objects that were there before, and were deleted and made again. */
  readonly recreated: readonly string[];
}

const pollInterval = 10;
/** Each look at the workloads takes a list of every kind, which slows their controllers down. */
const workloadPollInterval = 40;
/** An operator that keeps retrying may be waiting for just the events that are held. */
const longestHold = 2_000;
/** A step that has not returned, while nothing has happened for this long, is waiting for the operator. */
const stepPatience = 250;

/** One run of the scenario. Its operator is started again as soon as it crashes, since a step may be waiting for it. */
export class Trial {
  /** The write at which the operator crashed, once it has. */
  crashedAt: string | undefined;
  readonly #survey: Survey;
  readonly #lives: Life[] = [];
  readonly #held = new HeldEvents();
  /** Resolves once the last life has been made and told to start. */
  #reviving: Promise<void> = Promise.resolve();
  #startError: Error | undefined;
  #writes: string[] = [];
  #changed = new Set<string>();
  #objects: readonly Stored[] = [];
  #crashPoint: CrashPoint | undefined;
  /** When a step last returned, or the operator last wrote. */
  #movedAt = 0;

  constructor(
    private readonly options: CrashTestOptions,
    private readonly run: CrashTestRun,
    private readonly workloads: Workloads | undefined,
  ) {
    this.#survey = new Survey(run.client, run.namespace);
  }

  get lastFailure(): string | undefined {
    return this.#lives.findLast(({ lastFailure }) => lastFailure)?.lastFailure;
  }

  /** Stops the operator if there is one, and starts a new one. */
  restart(): Promise<Outcome> {
    return this.step(() => this.#revive());
  }

  async step(act: (run: CrashTestRun) => unknown, crashPoint?: CrashPoint): Promise<Outcome> {
    this.#writes = [];
    this.#changed = new Set();
    this.#crashPoint = crashPoint;
    await act(this.run);
    this.#movedAt = performance.now();
    const { engine } = (await this.#settled()).runtime;
    this.#crashPoint = undefined;
    const objects = await this.#survey.objects(storesOf(engine));
    const handledKinds = [...engine.controllers.values()].map(({ descriptor }) => descriptor.kind);
    const outside = await this.options.outside?.(this.run);
    const recreated = recreatedSince(this.run.namespace, this.#objects, objects);
    const watched = new Set(storesOf(engine).map(({ descriptor }) => descriptor.plural));
    this.#objects = objects;
    return {
      changed: [...watched].filter((resource) => this.#changed.has(resource)).sort(),
      recreated,
      writes: [...this.#writes],
      snapshot: snapshotOf(this.run.namespace, objects, outside, handledKinds, this.workloads?.objects),
    };
  }

  /** Plays a step in which one watch gets its events only when the operator has nothing else to do. */
  laggingStep(act: (run: CrashTestRun) => unknown, lag: Lag): Promise<Outcome> {
    return this.step(async (run) => {
      this.#held.resource = lag.resource;
      let returned = false;
      const acting = (async () => await act(run))().finally(() => (returned = true));
      const lagging = this.#releaseWhenIdle(lag, () => returned).finally(() => this.#held.end());
      // Neither may outlive the step, even if the other fails.
      await Promise.allSettled([acting, lagging]);
      await Promise.all([acting, lagging]);
    });
  }

  async end(): Promise<void> {
    this.#crashPoint = undefined;
    await this.#reviving;
    await this.#lives.at(-1)?.end();
    for (const { transport } of this.#lives) transport.bury();
  }

  readonly #fate: Fate = ({ path, description }) => {
    this.#survey.include(path);
    this.#movedAt = performance.now();
    // The cache may show a write, and the step end, before its event comes.
    this.#changed.add(targetOf("GET", path, false).resource.split("/")[0]!);
    if (this.#writes.push(description) !== this.#crashPoint?.write) return undefined;
    this.crashedAt = description;
    return this.#crashPoint.when;
  };

  #revive(): void {
    const replace = async (): Promise<void> => {
      await this.#lives.at(-1)?.end();
      const life = new Life(await this.options.operator(this.run), this.run.namespace, this.options);
      life.transport.fate = this.#fate;
      life.transport.onDeath = () => this.#revive();
      life.transport.onEvents = (resource, deliver) => {
        this.#changed.add(resource);
        this.#held.pass(resource, deliver);
      };
      this.#lives.push(life);
      life.operator.start().catch(noteError);
    };
    const noteError = (error: Error): void => void (this.#startError ??= error);
    this.#reviving = replace().catch(noteError);
  }

  get #timeout(): number {
    return milliseconds(this.options.timeout ?? "30s", "timeout");
  }

  /** Each delivery may lead to writes, whose events are held in turn. */
  async #releaseWhenIdle({ restart }: Lag, returned: () => boolean): Promise<void> {
    const life = this.#lives.at(-1)!;
    for (const deadline = performance.now() + this.#timeout; performance.now() < deadline;) {
      const last = await this.#idleButForLag(life, returned);
      if (restart && (last || this.#held.count > 0)) {
        this.#revive();
        // The lag lasts until the old operator has stopped, so that it never catches up.
        return this.#reviving;
      }
      if (last && this.#held.count === 0 && (await this.#activity(life)) === undefined) return;
      this.#held.release();
    }
  }

  /** Waits until only held events could move things on. Resolves to whether the step had returned by then. */
  async #idleButForLag(life: Life, returned: () => boolean): Promise<boolean> {
    let start = performance.now();
    let [quietSince, held, last] = [start, this.#held.count, returned()];
    for (;;) {
      await pause(pollInterval);
      // However long the step took, the operator gets the whole hold to act on its last change.
      if (!last && returned()) [last, start] = [true, performance.now()];
      const busy = await this.#activity(life, this.#held.resource);
      const now = performance.now();
      if (busy || held !== this.#held.count) [quietSince, held] = [now, this.#held.count];
      if (now - start > longestHold || (!busy && (last || now - quietSince > stepPatience))) return last;
    }
  }

  async #settled(): Promise<Life> {
    const timeout = this.#timeout;
    for (const deadline = performance.now() + timeout; ; await pause(pollInterval)) {
      const reviving = this.#reviving;
      await reviving;
      if (this.#startError) throw this.#startError;
      const life = this.#lives.at(-1)!;
      const activity = await this.#activity(life);
      if (life.outOfReach) throw life.outOfReach;
      if (activity === undefined && reviving === this.#reviving) return life;
      if (performance.now() < deadline) continue;
      const writes =
        this.#writes.length > 0
          ? ` Its last write of ${this.#writes.length} was ${this.#writes.at(-1)}.`
          : "";
      throw new Error(`the operator has not settled after ${timeout / 1000} s: ${activity}.${writes}`);
    }
  }

  async #activity({ runtime: { engine, phase } }: Life, lagging?: string): Promise<string | undefined> {
    // A handler may wait for a later step, so its rechecks get only so long to find what they look for.
    const patience = { rechecks: performance.now() - this.#movedAt < retryHorizon };
    const busy = activityOf(engine, patience) ?? (phase === "running" ? undefined : `it is ${phase}`);
    if (busy) return busy;
    const writes = this.#writes.length;
    // First, so that the caches are compared with what the controllers have left.
    const rollout = await this.workloads?.activity();
    if (rollout) return pause(workloadPollInterval).then(() => rollout);
    const stores = storesOf(engine).filter(({ descriptor }) => descriptor.plural !== lagging);
    const current = await Promise.all(stores.map((store) => this.#survey.isCurrent(store)));
    const moved = current.includes(false) || writes !== this.#writes.length;
    return moved ? "its objects keep changing" : activityOf(engine, patience);
  }
}
