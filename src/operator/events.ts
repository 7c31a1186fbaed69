import { randomBytes } from "node:crypto";
import type { Logger } from "../base/logger.js";
import { RateLimit } from "../base/rate-limit.js";
import { toError } from "../base/to-error.js";
import { ignoreNotFound, isNamespaceTerminating } from "../client/errors.js";
import { resourcePath } from "../client/paths.js";
import type { Transport } from "../client/transport.js";
import type { EventInput } from "../handlers/context.js";
import type { Stored } from "../schema/object.js";

/** An Event about an object, as `explain` shows it. */
export interface RecentEvent extends Required<EventInput> {
  readonly count: number;
  readonly lastTimestamp: string;
}

/** One Event, and how often it has happened. */
interface Series {
  readonly name: string;
  readonly namespace: string;
  readonly body: Required<EventInput> & Readonly<Record<string, unknown>>;
  count: number;
  lastTimestamp: string;
  exists: boolean;
}

/** The Events of one object, by what they say. */
interface History {
  limit: RateLimit;
  readonly series: Map<string, Series>;
}

export const events = { apiVersion: "v1", plural: "events", namespaced: true };
const perObject = { burst: 25, interval: 10_000, series: 16 };
const mostObjects = 4_096;
const longestBacklog = 1_000;

/** Posts Kubernetes Events one at a time, in the background. What does not fit its limits is dropped. */
export class EventRecorder {
  private readonly histories = new Map<string, History>();
  private readonly backlog = new Set<Series>();
  private sending: Promise<void> | undefined;
  private complaints = RateLimit.of(1, 300_000);

  constructor(
    private readonly transport: Transport,
    private readonly component: string,
    private readonly log: Logger,
  ) {}

  post(object: Stored, event: EventInput): void {
    try {
      this.record(object, event);
    } catch (thrown) {
      this.complain(thrown);
    }
  }

  /** What this process has said of an object lately, oldest first. */
  about({ metadata }: Stored): RecentEvent[] {
    return Array.from(this.histories.get(metadata.uid)?.series.values() ?? [], (series) => {
      const { type, reason, message } = series.body;
      return { type, reason, message, count: series.count, lastTimestamp: series.lastTimestamp };
    });
  }

  /** Resolves when nothing is left to send. */
  async drained(): Promise<void> {
    await this.sending;
  }

  private record(object: Stored, event: EventInput): void {
    const type = event.type === "Warning" ? "Warning" : "Normal";
    const said = { type, reason: cut(event.reason, 128), message: cut(event.message, 1024) } as const;
    const history = recent(this.histories, object.metadata.uid, mostObjects, () => ({
      limit: RateLimit.of(perObject.burst, perObject.interval),
      series: new Map<string, Series>(),
    }));
    const series = recent(history.series, JSON.stringify(said), perObject.series, () =>
      this.begin(object, said),
    );
    series.count++;
    series.lastTimestamp = new Date().toISOString();

    const now = Date.now();
    if (this.backlog.has(series) || this.backlog.size >= longestBacklog || history.limit.delay(now) > 0)
      return;
    history.limit = history.limit.spent(now);
    this.backlog.add(series);
    this.sending ??= this.sendBacklog();
  }

  private begin({ apiVersion, kind, metadata }: Stored, said: Required<EventInput>): Series {
    const { name, namespace, uid } = metadata;
    const firstTimestamp = new Date().toISOString();
    return {
      name: `${name.slice(0, 200)}.${randomBytes(8).toString("hex")}`,
      // The server accepts Events about cluster-scoped objects only there.
      namespace: namespace ?? "default",
      body: {
        ...said,
        involvedObject: { apiVersion, kind, name, namespace, uid },
        source: { component: this.component },
        reportingComponent: this.component,
        firstTimestamp,
      },
      count: 0,
      lastTimestamp: firstTimestamp,
      exists: false,
    };
  }

  private async sendBacklog(): Promise<void> {
    for (const series of this.backlog) {
      this.backlog.delete(series);
      await this.send(series).catch((thrown: unknown) => this.complain(thrown));
    }
    this.sending = undefined;
  }

  private async send(series: Series): Promise<void> {
    const { name, namespace, count, lastTimestamp } = series;
    if (series.exists) {
      const path = resourcePath(events, { namespace, name });
      const patch = this.transport.request({ method: "PATCH", path, body: { count, lastTimestamp } });
      // Events expire, so this one may have to be made again.
      if (await patch.catch(ignoreNotFound)) return;
    }
    series.exists = true;
    const body = {
      apiVersion: "v1",
      kind: "Event",
      metadata: { name },
      ...series.body,
      count,
      lastTimestamp,
    };
    await this.transport.request({ method: "POST", path: resourcePath(events, { namespace }), body });
  }

  private complain(thrown: unknown): void {
    const level = isNamespaceTerminating(thrown) || this.complaints.delay(Date.now()) > 0 ? "debug" : "warn";
    if (level === "warn") this.complaints = this.complaints.spent(Date.now());
    this.log[level]({ error: toError(thrown).message }, "an Event could not be posted, and is dropped");
  }
}

/** The entry for `key` in a map that keeps only the `limit` most recently used. */
function recent<Value>(map: Map<string, Value>, key: string, limit: number, create: () => Value): Value {
  const value = map.get(key) ?? create();
  map.delete(key);
  map.set(key, value);
  if (map.size > limit) map.delete(map.keys().next().value!);
  return value;
}

/** At most `bytes` of UTF-8, never ending within a character. */
function cut(text: string, bytes: number): string {
  if (Buffer.byteLength(text) <= bytes) return text;
  const ellipsis = "…";
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(bytes - Buffer.byteLength(ellipsis)));
  return text.slice(0, read) + ellipsis;
}
