import { jsonEqual } from "../../../src/base/json.js";
import { finalizer, operatorName, type Replica, type Write } from "./replica.js";
import { requireCurrent, timings, Widget, type Stage, type Subject } from "./subject.js";

const recordsOf = (object: any) =>
  JSON.parse(object.metadata.annotations?.[`${operatorName}/crdkit-state`] ?? "{}").handlers ?? {};
const recordedSize = (object: any) => recordsOf(object)["onUpdate/resized"]?.old.spec.size;
const theirs = ({ metadata, status }: any) => ({
  finalizers: (metadata.finalizers ?? []).filter((name) => name !== finalizer),
  conditions: (status?.conditions ?? []).filter(({ type }) => type !== "Ready"),
});

/** What one replica knows of a parent for as long as it has it. */
interface Knowledge {
  finished: Set<string>;
  /** The sizes that `onUpdate` has returned. */
  reported: number[];
  /** The size in its record, whatever others do to the annotation. */
  recorded?: number;
}

/** The handlers that write to their own object: its status, its annotation and its finalizer. */
export class Results implements Subject {
  readonly #known = new Map<string, Knowledge>();
  /** The uids for which something exists outside the cluster. */
  readonly #provisioned = new Set<string>();
  #ticks = 0;

  constructor(private readonly stage: Stage) {}

  readonly moves = [
    () => this.#editStatus(() => ({ count: -1 })),
    () =>
      this.#editStatus(({ conditions = [] }) => ({
        conditions: [
          ...conditions.filter(({ type }) => type !== "Audited"),
          { type: "Audited", status: this.stage.pick(["0", "1"]) },
        ],
      })),
  ];

  handlers(replica: Replica) {
    const { require } = this.stage;
    const running = new Set<{ name: string; uid: string; timesOutAt: number }>();
    const handler =
      (body: (object: any, known: Knowledge) => unknown, once = "") =>
      async ({ object, signal }) => {
        const { name, uid, finalizers } = object.metadata;
        const known = this.#knowledgeOf(object);
        // A call that has timed out holds up its own object, but not a later one of the same name.
        const overlaps = [...running].some(
          (call) => call.name === name && (call.uid === uid || Date.now() < call.timesOutAt),
        );
        require("one handler at a time", !overlaps);
        requireCurrent(this.stage, replica, "Widget", name, object);
        require("the finalizer is on before a handler runs", finalizers?.includes(finalizer) ||
          once === "cleaned");
        require("a finished handler does not run again", !known.finished.has(once));
        const call = { name, uid, timesOutAt: Date.now() + timings.timeout };
        running.add(call);
        await replica.pause().finally(() => running.delete(call));
        signal.throwIfAborted();
        if (once) known.finished.add(once);
        if (once === "made") this.#provisioned.add(uid);
        if (once === "cleaned") this.#provisioned.delete(uid);
        return body(object, known);
      };

    const made = Widget.onCreate(
      { into: "a", ...timings },
      handler(({ metadata }) => metadata.uid, "made"),
    );
    const noted = Widget.onCreate(
      { id: "noted", after: [made], ...timings },
      handler(({ status }) => ({ b: status.a }), "noted"),
    );
    const resized = Widget.onUpdate(
      { id: "resized", field: "spec.size", ...timings },
      handler(({ spec: { size } }, known) => {
        known.reported.push(size);
        return Widget.status().update("sizes", (sizes = []) => [...new Set([...sizes, size])]);
      }),
    );
    const ready = Widget.reconcile(
      { id: "ready", field: "spec", ...timings },
      handler(({ spec }) =>
        Widget.status().set("count", spec.size).setCondition({ type: "Ready", status: "True" }),
      ),
    );
    const tick = Widget.timer({ into: "c", every: "1m" }, () => ((this.#ticks = Date.now()), "ticking"));
    return [
      made,
      noted,
      resized,
      ready,
      tick,
      Widget.onDelete(
        { id: "cleaned", ...timings },
        handler(() => {}, "cleaned"),
      ),
    ];
  }

  takenOver(name: string) {
    for (const key of this.#known.keys()) if (key.startsWith(`${name} `)) this.#known.delete(key);
    const stored = this.stage.server.get("Widget", name);
    if (stored?.status?.a) this.#knowledgeOf(stored).finished.add("made");
    if (stored && recordsOf(stored)["onCreate/noted"]?.done) this.#knowledgeOf(stored).finished.add("noted");
  }

  tampered(parent: any) {
    this.#knowledgeOf(parent).recorded ??= recordedSize(parent);
  }

  written({ before, after }: Write) {
    if (after?.kind !== "Widget") return;
    const { require } = this.stage;
    const { metadata, status = {} } = after;
    // A refused result is dropped rather than hold up a deletion.
    const excused = metadata.deletionTimestamp !== undefined;
    require("others' finalizers and conditions are untouched", jsonEqual(theirs(before), theirs(after)));
    require("a result lands on its own object", [status.a, status.b].every(
      (uid) => !uid || uid === metadata.uid,
    ));
    require("no result lands before the one that it came after", !status.b || status.a);
    require("onCreate is not done before its result is stored", excused ||
      !recordsOf(after)["onCreate/noted"]?.done ||
      status.b);
    if (recordedSize(before) !== recordedSize(after)) {
      const known = this.#knowledgeOf(after);
      const [seen, size] = [known.recorded ?? recordedSize(before), (known.recorded = recordedSize(after))];
      require("onUpdate is not done before its result is stored", excused ||
        this.stage.stripped.has(metadata.uid) ||
        seen === undefined ||
        seen === size ||
        status.sizes?.includes(size));
    }
    const [had, has] = [before, after].map((object) => object.metadata.finalizers?.includes(finalizer));
    require("the finalizer stays until the clean-up is done", !had ||
      has ||
      !this.#provisioned.has(metadata.uid));
    require("no finalizer is added to a terminating object", had || !has || !metadata.deletionTimestamp);
  }

  converged() {
    const { server, require, clock } = this.stage;
    for (const object of server.list("Widget").filter(({ metadata }) => !metadata.deletionTimestamp)) {
      const { metadata, spec, status = {} } = object;
      require("onCreate's results are stored", status.a === metadata.uid && status.b === metadata.uid);
      require("reconcile's result is current", status.count === spec.size);
      require("onUpdate has seen the last change", recordedSize(object) === spec.size);
      require("no result of onUpdate is lost", this.#knowledgeOf(object).reported.every((size) =>
        status.sizes?.includes(size),
      ));
      require("a timer goes on firing", clock.now - this.#ticks <= 60_000);
    }
  }

  #knowledgeOf({ metadata: { name, uid } }: any): Knowledge {
    const key = `${name} ${uid}`;
    if (!this.#known.has(key)) this.#known.set(key, { finished: new Set(), reported: [] });
    return this.#known.get(key)!;
  }

  #editStatus(patchFor: (status: any) => object) {
    const { server, pick } = this.stage;
    const parent = pick(server.list("Widget"));
    if (parent) server.edit(parent, { status: patchFor(parent.status ?? {}) });
  }
}
