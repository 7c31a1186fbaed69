import { milliseconds } from "../../base/duration.js";
import { pause } from "../../client/abort.js";
import { activityOf, storesOf } from "../activity.js";
import { Life } from "./life.js";
import type { Fate } from "./mortal-transport.js";
import type { CrashTestOptions, CrashTestRun } from "./options.js";
import { snapshotOf, type Snapshot } from "./snapshot.js";
import { Survey } from "./survey.js";

export interface CrashPoint {
  readonly when: "before" | "after";
  /** Counted from 1, within one step. */
  readonly write: number;
}

/** What came of a step or a restart. */
export interface Outcome {
  readonly writes: readonly string[];
  readonly snapshot: Snapshot;
}

const pollInterval = 10;

/** One run of the scenario. Its operator is started again as soon as it crashes, since a step may be waiting for it. */
export class Trial {
  /** The write at which the operator crashed, once it has. */
  crashedAt: string | undefined;
  readonly #survey: Survey;
  readonly #lives: Life[] = [];
  /** Resolves once the last life has been made and told to start. */
  #reviving: Promise<void> = Promise.resolve();
  #startError: Error | undefined;
  #writes: string[] = [];
  #crashPoint: CrashPoint | undefined;

  constructor(
    private readonly options: CrashTestOptions,
    private readonly run: CrashTestRun,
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
    this.#crashPoint = crashPoint;
    await act(this.run);
    const { engine } = (await this.#settled()).runtime;
    this.#crashPoint = undefined;
    const objects = await this.#survey.objects(storesOf(engine));
    const handledKinds = [...engine.controllers.values()].map(({ descriptor }) => descriptor.kind);
    const outside = await this.options.outside?.(this.run);
    return {
      writes: [...this.#writes],
      snapshot: snapshotOf(this.run.namespace, objects, outside, handledKinds),
    };
  }

  async end(): Promise<void> {
    this.#crashPoint = undefined;
    await this.#reviving;
    await this.#lives.at(-1)?.end();
    for (const { transport } of this.#lives) transport.bury();
  }

  readonly #fate: Fate = ({ path, description }) => {
    this.#survey.include(path);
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
      this.#lives.push(life);
      life.operator.start().catch(noteError);
    };
    const noteError = (error: Error): void => void (this.#startError ??= error);
    this.#reviving = replace().catch(noteError);
  }

  async #settled(): Promise<Life> {
    const timeout = milliseconds(this.options.timeout ?? "30s", "timeout");
    for (const deadline = performance.now() + timeout; ; await pause(pollInterval)) {
      const reviving = this.#reviving;
      await reviving;
      if (this.#startError) throw this.#startError;
      const life = this.#lives.at(-1)!;
      const activity = await this.#activity(life);
      if (activity === undefined && reviving === this.#reviving) return life;
      if (performance.now() < deadline) continue;
      const writes =
        this.#writes.length > 0
          ? ` Its last write of ${this.#writes.length} was ${this.#writes.at(-1)}.`
          : "";
      throw new Error(`the operator has not settled after ${timeout / 1000} s: ${activity}.${writes}`);
    }
  }

  async #activity({ runtime: { engine, phase } }: Life): Promise<string | undefined> {
    const busy = activityOf(engine) ?? (phase === "running" ? undefined : `it is ${phase}`);
    if (busy) return busy;
    const writes = this.#writes.length;
    const current = await Promise.all(storesOf(engine).map((store) => this.#survey.isCurrent(store)));
    const moved = current.includes(false) || writes !== this.#writes.length;
    return moved ? "its objects keep changing" : activityOf(engine);
  }
}
