import { apiError, ConnectionError } from "../../../src/client/errors.js";
import type { Clock } from "./clock.js";
import {
  finalizer,
  operatorName,
  Replica,
  type Surroundings,
  type Treatment,
  type Write,
} from "./replica.js";
import { ModelServer } from "./server.js";
import { Widget, type Stage, type Subject } from "./subject.js";

const foreignFinalizer = "other.example.com/finalizer";
const annotation = `${operatorName}/crdkit-state`;

/** A server, the replicas of one operator, and all that can happen to them. */
export class World implements Stage, Surroundings {
  readonly server: ModelServer;
  readonly refusals = new Map<string, number>();
  readonly stripped = new Set<string>();
  readonly violations = new Set<string>();
  readonly subjects: Subject[];
  readonly replicas: Replica[];
  writes = 0;
  readonly #names: string[];
  /** The uids of the parents whose annotation has not been put right yet. */
  readonly #tampered = new Set<string>();
  readonly #sharded: boolean;
  /** A replica is still letting go of parents that are to be another's. */
  #handingOver = false;

  constructor(
    readonly clock: Clock,
    subjects: (new (stage: Stage) => Subject)[],
  ) {
    this.server = new ModelServer(this.pick([true, true, false]));
    this.#names = this.pick([["one"], ["one", "two"]]);
    this.#sharded = this.pick([false, true]);
    this.subjects = subjects.map((Subject) => new Subject(this));
    for (const name of this.#names) this.#create(name);
    this.replicas = Array.from({ length: this.pick([2, 2, 3]) }, () => new Replica(this));
    this.#give(this.replicas[0]!, this.#names);
  }

  readonly pick = <Value>(values: readonly Value[]): Value =>
    values[Math.floor(this.clock.random() * values.length)]!;

  readonly require = (promise: string, holds: unknown) => {
    if (!holds) this.violations.add(promise);
  };

  /** Mostly a replica that has work. */
  get someReplica(): Replica {
    return this.pick([
      ...this.replicas,
      ...this.replicas.flatMap((replica) => (replica.names.size > 0 ? [replica, replica, replica] : [])),
    ]);
  }

  handlers(replica: Replica) {
    return this.subjects.flatMap((subject) => subject.handlers(replica));
  }

  written(write: Write) {
    // A report that was refused on a terminating object is dropped, and so is made again after a restart.
    if (!write.after?.status?.conditions?.some(({ reason }) => reason === "Deleting")) this.writes++;
    const [before, after] = [write.before, write.after].map(
      (object) => object?.metadata.annotations?.[annotation],
    );
    if (before !== after) this.#tampered.delete(write.after?.metadata.uid);
    this.require("a write changes something", write.before !== write.after);
    for (const subject of this.subjects) subject.written?.(write);
  }

  /** Creates a parent if there is none of that name. */
  resize() {
    const name = this.pick(this.#names);
    const parent = this.server.get("Widget", name);
    if (parent) this.server.edit(parent, { spec: { size: this.pick([0, 1, 2, 3]) } });
    else this.#create(name);
  }

  /** As `kubectl replace` and `kubectl rollout undo` do. Nothing can make up for that while no replica has the object. */
  tamper() {
    const parent = this.pick(this.server.list("Widget"));
    const workers = this.replicas.flatMap(({ engine }) =>
      [...engine.controllers.values()].flatMap((controller) => [...controller.all()]),
    );
    const isKnown = workers.some(
      ({ state }) =>
        state.ready && state.phase === "active" && state.object.metadata.uid === parent?.metadata.uid,
    );
    if (!isKnown) return;
    const older = this.pick(
      this.server.history.filter(({ object }) => object.metadata.uid === parent.metadata.uid),
    ).object;
    for (const subject of this.subjects) subject.tampered?.(parent);
    const annotations = { [annotation]: older.metadata.annotations?.[annotation] ?? null };
    this.#tampered.add(parent.metadata.uid);
    this.server.edit(parent, { metadata: { annotations }, spec: { size: this.pick([0, 1, 2, 3]) } });
  }

  /** Adds another party's finalizer, or takes it off. */
  foreignFinalizer() {
    const parent = this.pick(this.server.list("Widget"));
    if (!parent) return;
    const { finalizers = [], deletionTimestamp } = parent.metadata;
    const others = finalizers.filter((name) => name !== foreignFinalizer);
    const adds = others.length === finalizers.length && !deletionTimestamp;
    this.server.edit(parent, { metadata: { finalizers: adds ? [...others, foreignFinalizer] : others } });
  }

  delete() {
    const parent = this.pick(this.server.list("Widget"));
    if (parent) this.server.delete(parent, this.pick(["Background", "Foreground", "Orphan"] as const));
  }

  /** Strips a parent's finalizers, and puts a namesake in its place. */
  recreate() {
    const parent = this.pick(this.server.list("Widget"));
    if (!parent) return;
    this.stripped.add(parent.metadata.uid);
    this.server.edit(parent, { metadata: { deletionTimestamp: "2030-01-01T00:00:00Z", finalizers: null } });
    this.#create(parent.metadata.name);
  }

  breakWatch() {
    this.pick([...this.someReplica.watches])?.end(
      this.pick([apiError("watch", 410, {}), new ConnectionError("cut")]),
    );
  }

  /** A kind is no longer served, or no longer allowed; or it is again. */
  refuseKind() {
    const kind = this.pick(["Widget", "Part", "Plan", "Export"]);
    if (this.refusals.delete(kind)) return;
    this.refusals.set(kind, this.pick([403, 404, 405]));
    for (const { watches } of this.replicas)
      for (const watch of watches) if (watch.kind === kind) watch.end(apiError("watch", 410, {}));
  }

  /** The old process is never moved again, so what it had in flight is lost. */
  crash(old = this.someReplica) {
    if (this.#handingOver) return;
    old.holdsLease = false;
    old.engine.stop();
    this.replicas[this.replicas.indexOf(old)] = new Replica(this);
    this.#give(this.pick(this.replicas.filter(({ holdsLease }) => holdsLease)), [...old.names]);
  }

  /** Its requests land first, which is what the Lease's margin is for. Its handlers go on. */
  async loseLease() {
    const old = this.someReplica;
    const heir = this.pick(this.replicas.filter((replica) => replica !== old && replica.holdsLease));
    if (this.#handingOver || !old.holdsLease || !heir) return;
    const names = [...old.names];
    old.holdsLease = false;
    old.names = new Set();
    for (const request of old.requests.splice(0)) request("answered");
    await this.clock.settle();
    void old.engine.releaseAll({ interrupt: true }).then(() => (old.holdsLease = true));
    this.#give(heir, names);
  }

  /** A leader that stops, or a shard that moves. The heir begins once the old owner has let go. */
  handOver() {
    const old = this.someReplica;
    const heir = this.pick(this.replicas.filter((replica) => replica !== old && replica.holdsLease));
    if (this.#handingOver || old.names.size === 0 || !heir) return;
    const moving = this.#sharded ? [this.pick([...old.names])] : [...old.names];
    const staying = [...old.names].filter((name) => !moving.includes(name));
    this.#handingOver = true;
    old.names = new Set(staying);
    void (this.#sharded ? old.assign(staying) : old.engine.releaseAll({ interrupt: true })).then(() => {
      this.#handingOver = false;
      this.#give(heir, moving, this.#sharded ? undefined : old.engine.cache.watches.positions());
    });
  }

  /** Lets replicas make so many moves, or all that they have. Watches are left to lag. */
  async proceed(replicas: Replica[], moves = 1_000, treatment: Treatment = "answered") {
    for (await this.clock.settle(); moves > 0; moves--) {
      if (replicas.every(({ requests, calls }) => requests.length + calls.length === 0)) return;
      for (const { requests, calls } of replicas) {
        requests.shift()?.(treatment);
        calls.shift()?.(false);
      }
      await this.clock.settle();
    }
  }

  /** Passes on all events that a replica's watches have, and says whether there were any. */
  catchUp(replica: Replica): boolean {
    let any = false;
    for (const watch of replica.watches) while (replica.deliver(watch)) any = true;
    return any;
  }

  /** Lets time pass without faults. */
  async runFor(milliseconds: number) {
    const rest = async () => {
      for (let rounds = 0; rounds < 200; rounds++) {
        await this.proceed(this.replicas);
        if (
          !this.replicas.map((replica) => this.catchUp(replica)).includes(true) &&
          !this.server.collect() &&
          !this.subjects.some((subject) => subject.step?.())
        )
          return;
      }
      throw new Error("it does not come to rest");
    };
    this.refusals.clear();
    await rest();
    await this.clock.advance(milliseconds, rest);
  }

  converged() {
    const parents = this.server.list("Widget");
    const inHand = this.replicas.flatMap(({ engine }) => [...engine.inHand()]);
    this.require(
      "each object is with one replica, and one that has gone is forgotten",
      inHand.length === parents.length,
    );
    this.require(
      "no finalizer is stuck",
      parents.every(
        ({ metadata }) => !metadata.deletionTimestamp || !metadata.finalizers.includes(finalizer),
      ),
    );
    for (const subject of this.subjects) subject.converged();
  }

  #create(name: string) {
    this.server.create({
      apiVersion: Widget.apiVersion,
      kind: "Widget",
      metadata: { name },
      spec: { size: 0, names: ["a"] },
    });
  }

  #give(heir: Replica, names: string[], positions?: Record<string, string>) {
    if (names.length === 0) return;
    for (const { metadata } of this.server.list("Widget"))
      if (names.includes(metadata.name) && this.#tampered.has(metadata.uid)) this.stripped.add(metadata.uid);
    for (const name of names) for (const subject of this.subjects) subject.takenOver?.(name);
    void heir.assign([...heir.names, ...names], positions);
  }
}
