import { conditions, integer, object, testKind, text } from "../../support/kinds.js";
import type { Clock } from "./clock.js";
import type { Replica, Write } from "./replica.js";
import type { ModelServer } from "./server.js";

const status = object({
  a: text,
  b: text,
  c: text,
  count: integer,
  sizes: { type: "array", items: integer },
  conditions,
});
/** The parent. */
export const Widget = testKind("model.test", { status });
/** Its children. */
export const Part = testKind("model.test", { kind: "Part" });
/** What it reads. */
export const Plan = testKind("model.test", { kind: "Plan" });

export const timings = { backoff: "1s", timeout: 20_000 };

/** What a subject may ask of the world. */
export interface Stage {
  readonly server: ModelServer;
  readonly clock: Clock;
  /** The uids of the parents that lost their finalizers, or their annotation just as they changed hands. */
  readonly stripped: ReadonlySet<string>;
  require(promise: string, holds: unknown): void;
  pick<Value>(values: readonly Value[]): Value;
}

/** Some handlers, with the promises that hold for them. Each history has a random choice of subjects. */
export interface Subject {
  handlers(replica: Replica): any[];
  /** What others may do to its objects, beyond what they do to any parent. */
  moves?: (() => void)[];
  /** One step of some controller of its objects. Says whether it had one to take. */
  step?(): boolean;
  /** A replica is about to handle the parent of this name. */
  takenOver?(name: string): void;
  /** Someone is about to drop the parent's annotation, or roll it back. */
  tampered?(parent: any): void;
  written?(write: Write): void;
  /** The faults are over, and the operator has had all the time that it wants. */
  converged(): void;
}

/** A read never goes behind the replica's own write. */
export function requireCurrent(
  { server, require }: Stage,
  replica: Replica,
  kind: string,
  name: string,
  read: any,
) {
  const states = server.statesSince(replica.answered.get(`${kind} ${name}`) ?? 0, kind, name);
  const version = read?.metadata.resourceVersion;
  require("a read never goes behind our own write", states.some(
    (state) => state?.metadata.resourceVersion === version,
  ));
}
