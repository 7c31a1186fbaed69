import { isRecord } from "../../../src/base/json.js";
import { testKind } from "../../support/kinds.js";
import type { Replica, Write } from "./replica.js";
import { controllerOf } from "./server.js";
import { Part, Plan, timings, Widget, type Stage, type Subject } from "./subject.js";

/** Children in another namespace. */
const Copy = testKind("model.test", { kind: "Export" });
const isLive = (parent: any) => parent && !parent.metadata.deletionTimestamp;
const isOn = (parent: any) => parent.metadata.labels?.off === undefined;
const readyOf = (object: any) => object?.status?.conditions?.find(({ type }) => type === "Ready");

/**
 * One handler in straight-line code. Its children are named `<role>.<parent>`: a kept password, a job that is
 * recreated and waited for, a user's object that it adopts, and a copy in another namespace.
 */
export class Stateful implements Subject {
  /** By parent's uid, the revision at which its handler last went on, and so decided all that follows. */
  readonly #decidedAt = new Map<string, number>();
  /** The uids and generations for which the handler has run to its end. */
  readonly #succeeded = new Set<string>();
  #made = 0;

  constructor(private readonly stage: Stage) {
    for (const name of ["one", "two"]) this.#create(Part, { name: `theirs.${name}` });
    this.#create(Plan, { name: "plan" });
  }

  readonly moves = [
    () => this.step(),
    () => this.step(),
    () =>
      this.#edit("Widget", {
        spec: { names: this.stage.pick([[], ["theirs"], ["copy"], ["copy", "theirs"]]) },
      }),
    () => this.#edit("Widget", { spec: { names: ["copy", "theirs"] } }),
    () => this.#edit("Widget", { metadata: { labels: { off: this.stage.pick(["yes", null, null]) } } }),
    () => {
      const { labels, annotations } = this.stage.pick(this.stage.server.list("Export"))?.metadata ?? {};
      if (labels)
        this.#create(Copy, { name: `forged.${++this.#made}`, namespace: "other", labels, annotations });
    },
  ];

  handlers(replica: Replica) {
    const { server, require } = this.stage;
    let running = 0;
    const kinds = { owns: [Part], ownsElsewhere: [Copy], reads: [Plan.optional()], recreate: [Part] };
    const main = Widget.reconcile(
      { id: "main", ...kinds, labels: { off: false }, prune: "always", concurrency: 1, ...timings },
      async ({ object: { metadata, spec }, apply, list, installed, waitFor, waitUntilReady }) => {
        const child = (Kind: any, role: string, size: number, options?: object) => {
          this.#decidedAt.set(metadata.uid, server.revision);
          const namespace = Kind === Copy ? "other" : "model";
          return apply(
            new Kind({ metadata: { name: `${role}.${metadata.name}`, namespace }, spec: { size } }),
            options,
          );
        };
        require("no more objects run a handler than its concurrency allows", ++running === 1);
        await replica.pause().finally(() => running--);
        waitFor(installed(Plan) && list(Plan)[0], "a plan");
        await child(Part, "password", ++this.#made, { once: true, keep: true });
        waitUntilReady(await child(Part, "immutable", spec.size));
        if (spec.names?.includes("theirs")) await child(Part, "theirs", 1);
        if (spec.names?.includes("copy")) await child(Copy, "copy", 1);
        this.#decidedAt.set(metadata.uid, server.revision);
        this.#succeeded.add(`${metadata.uid} ${spec.size}`);
      },
    );
    return [main, Widget.reportReady()];
  }

  /** The controller of the jobs. */
  step(): boolean {
    const job = this.stage.server
      .list("Part")
      .find((part) => part.metadata.name.startsWith("immutable.") && !readyOf(part));
    if (job) this.stage.server.edit(job, { status: { conditions: [{ type: "Ready", status: "True" }] } });
    return job !== undefined;
  }

  written({ before, after }: Write) {
    const { server, require } = this.stage;
    if (after?.kind === "Widget") {
      const { status, observedGeneration } = readyOf(after) ?? {};
      const isNews =
        status === "True" &&
        observedGeneration === after.metadata.generation &&
        readyOf(before)?.observedGeneration !== observedGeneration;
      const hasSucceeded = this.#succeeded.has(`${after.metadata.uid} ${after.spec.size}`);
      const wasOff = server
        .statesSince(0, "Widget", after.metadata.name)
        .some((state) => state && !isOn(state));
      return require("Ready is true only once the handler has succeeded", !isNews || hasSucceeded || wasOff);
    }
    const [role, name] = before?.metadata.name.split(".") ?? [];
    if (role === "password") require("a password never changes", after?.spec.size === before.spec.size);
    if (!before || after) return;
    require("nothing foreign or kept is deleted", role === "immutable" || role === "copy");
    const uid = controllerOf(before) ?? Object.values(before.metadata.labels ?? {})[0];
    const unwanted = (state: any) =>
      state?.metadata.uid === uid &&
      (!isOn(state) ||
        (role === "copy"
          ? !isLive(state) || !state.spec.names?.includes("copy")
          : isLive(state) && state.spec.size !== before.spec.size));
    require("no child that is wanted is deleted", server
      .statesSince(this.#decidedAt.get(uid) ?? 0, "Widget", name)
      .some(unwanted));
  }

  converged() {
    const { server, require, stripped } = this.stage;
    require("a kept child is never collected", !server.history.some(
      ({ type, object }) => type === "DELETED" && object.metadata.name.startsWith("password."),
    ));
    for (const { metadata } of server
      .list("Export")
      .filter(({ metadata }) => metadata.name.startsWith("copy.") && isRecord(metadata.labels))) {
      const [uid] = Object.values<string>(metadata.labels);
      const parent = server.list("Widget").find((one) => one.metadata.uid === uid);
      const isStuck = parent && readyOf(parent)?.reason === "Failed";
      const isWanted = isLive(parent) && isOn(parent) && parent.spec.names?.includes("copy");
      require("no child elsewhere is left behind", !uid || stripped.has(uid) || isWanted || isStuck);
    }
    for (const parent of server.list("Widget").filter(isLive)) {
      const { status, reason, message, observedGeneration } = readyOf(parent) ?? {};
      const job = server.get("Part", `immutable.${parent.metadata.name}`);
      require("Ready speaks of the current generation", observedGeneration === parent.metadata.generation);
      // What an earlier namesake has orphaned is adopted, or refused, and never recreated.
      if (reason === "Failed")
        require("only an orphan fails the handler", /It was adopted|pass `adopt: true`/.test(message));
      else require("Ready is true", status === "True");
      if (reason !== "Failed" && isOn(parent))
        require("the job is current", job?.spec.size === parent.spec.size);
      if (!isOn(parent))
        require("nothing is left once the filter fails", controllerOf(job) !== parent.metadata.uid);
    }
  }

  #create({ apiVersion, kind }: any, metadata: object) {
    this.stage.server.create({ apiVersion, kind, metadata, spec: {} });
  }

  #edit(kind: string, patch: object) {
    const object = this.stage.pick(this.stage.server.list(kind));
    if (object) this.stage.server.edit(object, patch);
  }
}

/** A timer that fires twice a minute. */
export class Cron implements Subject {
  /** By parent's uid, the last time for which it has run. */
  readonly #ranFor = new Map<string, number>();

  constructor(private readonly stage: Stage) {}

  handlers(replica: Replica) {
    const { require, clock } = this.stage;
    return [
      Widget.timer({ id: "twice", cron: "*/30 * * * * *", ...timings }, async ({ object, scheduledTime }) => {
        require("a timer runs for a time that its schedule names, and that has come", scheduledTime %
          30_000 ===
          0 && scheduledTime <= clock.now);
        await replica.pause();
        this.#ranFor.set(object.metadata.uid, +scheduledTime);
      }),
    ];
  }

  converged() {
    const { server, require, clock } = this.stage;
    for (const { metadata } of server.list("Widget").filter(isLive))
      require("a timer has run for its latest time", clock.now - this.#ranFor.get(metadata.uid)! < 30_000);
  }
}
