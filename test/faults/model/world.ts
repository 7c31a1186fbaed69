import { vi } from "vitest";
import { conditions, integer, object, testKind, text } from "../../support/kinds.js";
import { ModelProcess, type Treatment } from "./process.js";
import { Referee } from "./referee.js";
import { ModelServer } from "./server.js";

const status = object({
  a: text,
  b: text,
  c: text,
  count: integer,
  sizes: { type: "array", items: integer },
  conditions,
});
const Widget = testKind("model.test", { status });
const foreignFinalizer = "other.example.com/finalizer";

/** All that can happen to one object and its operator. It needs fake timers. */
export class World {
  readonly referee = new Referee(Widget);
  readonly server: ModelServer;
  process!: ModelProcess;

  constructor(statusSubresource: boolean) {
    this.server = new ModelServer(Widget, statusSubresource);
    this.server.create({ size: 0 });
    this.crash();
  }

  /** Creates the object if there is none. */
  resize(size: number) {
    if (!this.server.object) this.server.create({ size });
    else this.#edit(() => ({ spec: { size } }));
  }

  foreignCondition(value: number) {
    this.#edit(({ status }) => {
      const others = (status?.conditions ?? []).filter(({ type }) => type !== "Audited");
      return { status: { conditions: [...others, { type: "Audited", status: String(value) }] } };
    });
  }

  /** Adds another party's finalizer, or takes it off. */
  foreignFinalizer() {
    this.#edit(({ metadata: { finalizers = [], deletionTimestamp } }) => {
      const others = finalizers.filter((name) => name !== foreignFinalizer);
      const adds = others.length === finalizers.length && !deletionTimestamp;
      return { metadata: { finalizers: adds ? [...others, foreignFinalizer] : others } };
    });
  }

  undoResult() {
    this.#edit(() => ({ status: { count: -1 } }));
  }

  delete() {
    this.#edit(() => ({ metadata: { deletionTimestamp: "2025-01-01T00:00:00Z" } }));
  }

  /** Strips the finalizers, and puts a namesake in the object's place. */
  recreate(size: number) {
    this.delete();
    this.#edit(() => ({ metadata: { finalizers: null } }));
    this.resize(size);
  }

  /** The old process is never moved again, so what it had in flight is lost. */
  crash() {
    this.process?.engine.stop();
    const { referee, server } = this;
    this.process = new ModelProcess(
      server,
      (process) => referee.handlers(process, server.object),
      (before, after) => referee.written(before, after),
    );
  }

  relist() {
    this.process.relist();
  }

  deliver() {
    this.process.deliver();
  }

  catchUp() {
    while (this.process.deliver());
  }

  /** A new size reaches the operator, and all its requests for a while are treated alike. */
  async resizeDuring([size, treatment]: [number, Treatment]) {
    this.resize(size);
    this.catchUp();
    await this.proceed(6, treatment);
  }

  request(treatment: Treatment) {
    this.process.requests.shift()?.(treatment);
  }

  handler(fails: boolean) {
    this.process.calls.shift()?.(fails);
  }

  async wait(milliseconds: number) {
    await vi.advanceTimersByTimeAsync(milliseconds);
  }

  /** Lets the operator make so many moves, or all that it has. The watch is left to lag. */
  async proceed(moves = 100, treatment: Treatment = "answered") {
    for (await this.wait(1); moves > 0; moves--) {
      if (this.process.requests.length + this.process.calls.length === 0) return;
      this.request(treatment);
      this.handler(false);
      await this.wait(1);
    }
  }

  /** Runs without faults for longer than any back-off. */
  async calmDown() {
    for (let round = 0; round < 3; round++) {
      do await this.proceed();
      while (this.process.deliver());
      await this.wait(round < 2 ? 31_000 : 0);
    }
  }

  #edit(patchFor: (object: any) => object) {
    if (this.server.object) this.server.edit(patchFor(this.server.object));
  }
}
