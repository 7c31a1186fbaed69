import { jsonEqual } from "../../../src/base/json.js";
import { operatorName, type ModelProcess } from "./process.js";

export const finalizer = `${operatorName}/finalizer`;

const backoff = "1s";

const recordsOf = (object: any) =>
  JSON.parse(object.metadata.annotations?.[`${operatorName}/crdkit-state`] ?? "{}").handlers ?? {};
const theirs = ({ metadata, status }: any) => ({
  finalizers: (metadata.finalizers ?? []).filter((name) => name !== finalizer),
  conditions: (status?.conditions ?? []).filter(({ type }) => type !== "Ready"),
});

/** Supplies the handlers, and holds all that they see and all that is written against the guarantees. */
export class Referee {
  readonly violations: string[] = [];
  writes = 0;
  /** How often the timer has fired. */
  ticks = 0;
  /** By uid, the sizes that `onUpdate` has returned in the current process. */
  #reported = new Map<string, number[]>();
  /** The uids for which something exists outside the cluster. */
  readonly #provisioned = new Set<string>();

  constructor(private readonly Widget: any) {}

  require(promise: string, holds: unknown) {
    if (!holds) this.violations.push(promise);
  }

  /** @param stored The object as the process starts. */
  handlers(process: ModelProcess, stored: any) {
    const { Widget } = this;
    const reported = (this.#reported = new Map());
    const finished = new Set<string>();
    if (stored?.status?.a) finished.add(`made ${stored.metadata.uid}`);
    if (stored && recordsOf(stored)["onCreate/noted"]?.done) finished.add(`noted ${stored.metadata.uid}`);
    let running = 0;

    const handler =
      (body: (object: any) => unknown, once?: string) =>
      async ({ object }) => {
        const { uid, resourceVersion, finalizers } = object.metadata;
        const written = process.lastWritten?.metadata;
        this.require("one handler at a time", ++running === 1);
        this.require(
          "no handler sees less than our last write",
          written?.uid !== uid || +resourceVersion >= +written.resourceVersion,
        );
        this.require(
          "the finalizer is on before a handler runs",
          finalizers?.includes(finalizer) || once === "cleaned",
        );
        this.require("a finished handler does not run again", !finished.has(`${once} ${uid}`));
        await process.turn().finally(() => running--);
        if (once) finished.add(`${once} ${uid}`);
        return body(object);
      };

    const made = Widget.onCreate(
      { into: "a", backoff },
      handler(({ metadata: { uid } }) => (this.#provisioned.add(uid), uid), "made"),
    );
    const noted = Widget.onCreate(
      { id: "noted", after: [made], backoff },
      handler(({ status }) => ({ b: status.a }), "noted"),
    );
    const resized = Widget.onUpdate(
      { id: "resized", field: "spec.size", backoff },
      handler(({ metadata: { uid }, spec: { size } }) => {
        reported.set(uid, [...(reported.get(uid) ?? []), size]);
        return Widget.status().update("sizes", (sizes = []) => [...new Set([...sizes, size])]);
      }),
    );
    const ready = Widget.reconcile(
      { id: "ready", field: "spec", backoff },
      handler(({ spec }) =>
        Widget.status().set("count", spec.size).setCondition({ type: "Ready", status: "True" }),
      ),
    );
    const tick = Widget.timer({ into: "c", every: "1m" }, () => (this.ticks++, "ticking"));
    const cleaned = Widget.onDelete(
      { id: "cleaned", backoff },
      handler(({ metadata }) => void this.#provisioned.delete(metadata.uid), "cleaned"),
    );
    return [made, noted, resized, ready, tick, cleaned];
  }

  written(before: any, after: any) {
    const { metadata, status = {} } = after;
    const records = recordsOf(after);
    // A refused result is dropped rather than hold up a deletion.
    const excused = metadata.deletionTimestamp !== undefined;
    this.writes++;
    this.require(
      "a write changes something",
      !jsonEqual(
        { ...before, metadata: { ...before.metadata, resourceVersion: metadata.resourceVersion } },
        after,
      ),
    );
    this.require("others' finalizers and conditions are untouched", jsonEqual(theirs(before), theirs(after)));
    this.require(
      "a result lands on its own object",
      [status.a, status.b].every((uid) => !uid || uid === metadata.uid),
    );
    this.require("no result lands before the one that it came after", !status.b || status.a);
    this.require(
      "onCreate is not done before its result is stored",
      excused || !records["onCreate/noted"]?.done || status.b,
    );
    const seen = recordsOf(before)["onUpdate/resized"]?.old.spec.size;
    const size = records["onUpdate/resized"]?.old.spec.size;
    this.require(
      "onUpdate is not done before its result is stored",
      excused || seen === undefined || seen === size || status.sizes?.includes(size),
    );
    const had = before.metadata.finalizers?.includes(finalizer);
    const has = metadata.finalizers?.includes(finalizer);
    this.require(
      "the finalizer stays until the clean-up is done",
      !had || has || !this.#provisioned.has(metadata.uid),
    );
    this.require("no finalizer is added to a terminating object", had || !has || !metadata.deletionTimestamp);
  }

  /** For when the faults are over, and the operator has had all the time that it wants. */
  converged(object: any) {
    if (!object) return;
    const { metadata, spec, status = {} } = object;
    if (metadata.deletionTimestamp)
      return this.require("no finalizer is stuck", !metadata.finalizers.includes(finalizer));
    this.require("onCreate's results are stored", status.a === metadata.uid && status.b === metadata.uid);
    this.require("reconcile's result is current", status.count === spec.size);
    this.require(
      "onUpdate has seen the last change",
      recordsOf(object)["onUpdate/resized"].old.spec.size === spec.size,
    );
    this.require(
      "no result of onUpdate is lost",
      (this.#reported.get(metadata.uid) ?? []).every((size) => status.sizes?.includes(size)),
    );
  }
}
