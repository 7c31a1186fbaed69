import { jsonEqual, valueAt, type JsonObject } from "../base/json.js";
import type { Logger } from "../base/logger.js";
import type { RateLimit } from "../base/rate-limit.js";
import { later } from "../base/timers.js";
import type { Definition } from "../handlers/definition.js";
import type { Stored } from "../schema/object.js";
import { applyOperations } from "../schema/status/apply.js";
import type { Controller } from "./controller.js";
import { Digests } from "./digests.js";
import { HandlerMemory } from "./memory.js";
import type { Situation } from "./plan/situation.js";
import type { Lane } from "./queue.js";
import { LiveSituation } from "./situation.js";
import { withSpec } from "./spec.js";
import { Outbox } from "./write/outbox.js";
import { statusOf } from "./write/projection.js";

/**
 * - `active`: this process handles the object.
 * - `released`: it is another replica's now, or the operator is stopping. What has begun is finished and stored.
 * - `gone`: it was deleted. Nothing more is written.
 */
export type Phase = "active" | "released" | "gone";

/** All that this process holds about one object, by uid. Dropping the worker frees it all. */
export class ObjectWorker {
  readonly firstSeenAt = Date.now();
  readonly outbox: Outbox;
  readonly digests: Digests;
  phase: Phase = "active";
  /** Work that arose outside a pass and needs the object's turn: raw events, ended daemons, refused results. */
  readonly inbox: (() => Promise<void>)[] = [];
  /** A write found the object gone, and the watch has not said so yet. */
  vanished = false;
  /** It was just taken over, so the cache may not show the last owner's writes yet. */
  inherited = false;
  /** Timed-out calls that have not settled. They keep the object's turn. */
  stragglers = 0;
  /** The status as it was last looked at or written. Any other is someone else's doing. */
  knownStatus: unknown;
  /** The current pass has changed the status or a child. */
  wrote = false;
  writeFailures = 0;
  pace: RateLimit | undefined;

  private readonly memories: readonly HandlerMemory[];
  private timer: NodeJS.Timeout | undefined;
  private warnings: Set<string> | undefined;
  private sharedMemo: Map<unknown, unknown> | undefined;

  constructor(
    readonly controller: Controller,
    readonly key: string,
    public object: Stored,
    readonly preexisting: boolean,
  ) {
    this.outbox = new Outbox(this);
    this.digests = new Digests(object);
    this.memories = controller.handlers.map(() => new HandlerMemory(this));
  }

  get memo(): Map<unknown, unknown> {
    return (this.sharedMemo ??= new Map());
  }

  get isRunning(): boolean {
    return this.memories.some(({ running }) => running);
  }

  memory(handler: Definition): HandlerMemory {
    return this.memories[this.controller.handlers.indexOf(handler)]!;
  }

  situation(object = this.outbox.view(), state = this.outbox.state()): Situation {
    return new LiveSituation(this, withSpec(this.controller.descriptor, object), state);
  }

  wake(lane: Lane = "fresh"): void {
    this.controller.services.queue.add(this, lane);
  }

  /** Replaces the time of the next wake-up. */
  wakeAt(time: number | undefined, wake = (): void => this.wake("backlog")): void {
    clearTimeout(this.timer);
    this.timer = time === undefined ? undefined : later(time - Date.now(), wake);
  }

  post(task: () => Promise<void>, lane?: Lane): void {
    this.inbox.push(task);
    this.wake(lane);
  }

  waitFor(straggler: Promise<unknown>): void {
    this.stragglers++;
    void straggler.then(() => {
      this.stragglers--;
      this.wake();
    });
  }

  interrupt(reason: string, which: (handler: Definition) => boolean = () => true): void {
    for (const { run } of this.memories) if (run && which(run.handler)) run.interrupt(reason);
  }

  /** The one way in which the object itself is written. Undefined if it is gone. */
  async update(
    change: (latest: Stored) => JsonObject | undefined,
    subresource?: "status",
  ): Promise<Stored | undefined> {
    if (this.phase === "gone" || this.vanished) return undefined;
    const { descriptor, services } = this.controller;
    const send = (): Promise<Stored | undefined> =>
      services.cluster.update(descriptor, this.object, change, subresource);
    const written = await services.cache.write(
      descriptor,
      this.object.metadata,
      send,
      ({ owner }) => owner === this,
    );
    this.vanished = !written;
    return written;
  }

  /** Marks each handler whose stored result someone else has undone. */
  noticeStatus(object: Stored): void {
    const [known, status] = [this.knownStatus, statusOf(object)];
    this.knownStatus = status;
    if (known === status) return;
    for (const memory of this.memories) {
      const touched = memory.wrote?.operations.some(
        ({ field }) => !jsonEqual(valueAt(known, [field]), valueAt(status, [field])),
      );
      if (touched && !this.stillHolds(memory, status)) memory.invalidate();
    }
  }

  logger(fields?: object): Logger {
    return this.controller.services.log.child(this.logFields(fields));
  }

  /** For a single line, which is not worth a logger of its own. */
  logFields(fields?: object): Record<string, unknown> {
    const { namespace, name } = this.object.metadata;
    return { kind: this.controller.descriptor.kind, namespace, name, ...fields };
  }

  warnOnce(message: string, fields: object = {}): void {
    if (this.warnings?.has(message)) return;
    (this.warnings ??= new Set()).add(message);
    this.logger().warn(fields, message);
  }

  dispose(): void {
    this.wakeAt(undefined);
    this.controller.retries.leave(this);
    for (const memory of this.memories) {
      memory.reset();
      memory.clearReads("filter");
    }
  }

  /** Another party's item in a shared list, such as its own condition, undoes nothing. */
  private stillHolds({ wrote }: HandlerMemory, status: unknown): boolean {
    const context = { generation: wrote?.generation, now: new Date() };
    try {
      return jsonEqual(
        applyOperations(this.controller.descriptor, status, wrote?.operations ?? [], context),
        status,
      );
    } catch {
      return false;
    }
  }
}
