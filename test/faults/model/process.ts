import { pino } from "pino";
import type { Feed } from "../../../src/cache/feed.js";
import { apiError, ConnectionError } from "../../../src/client/errors.js";
import { updateObject } from "../../../src/client/write.js";
import { Engine } from "../../../src/engine/engine.js";
import { defineOperator } from "../../../src/operator/definition.js";
import type { ModelServer } from "./server.js";

export const operatorName = "model.example.com";
const log = pino({ level: "silent" });

/** `late` is applied now and answered on a later turn. `lost` is applied and never answered. */
export type Treatment = "answered" | "late" | "lost" | "unavailable" | "forbidden";

/** The real engine and write loop. Its requests, watch events and handlers each move only when told to. */
export class ModelProcess {
  readonly engine: Engine;
  readonly requests: ((treatment: Treatment) => void)[] = [];
  /** Handlers that are waiting to be told whether they fail. */
  readonly calls: ((fails: boolean) => void)[] = [];
  /** The newest version that a write has answered with. */
  lastWritten: any;
  #feed!: Feed;
  #delivered = 0;

  constructor(
    private readonly server: ModelServer,
    handlers: (process: ModelProcess) => any[],
    private readonly onWrite: (before: any, after: any) => void,
  ) {
    const transport: any = { request: (request) => this.#request(request) };
    const cluster: any = {
      watch: (_kind, _options, feed) => {
        this.#feed = feed;
        this.relist();
      },
      update: (kind, latest, change, subresource) =>
        updateObject(transport, kind, latest, change, { subresource, fieldManager: operatorName }),
      hasStatusSubresource: async () => server.statusSubresource,
      servedSchema: async () => undefined,
      forget() {},
      postEvent() {},
    };
    this.engine = new Engine({
      ...defineOperator({ name: operatorName, handlers: handlers(this) }),
      cluster,
      log,
    });
    void this.engine.assign(() => true);
    void this.engine.start();
  }

  /** Passes on the next watch event, if there is one. */
  deliver(): boolean {
    const next = this.server.history[this.#delivered];
    if (!next) return false;
    this.#delivered++;
    this.#feed.event(next.type, next.object);
    return true;
  }

  /** The watch has expired, and the events that it had not passed on are lost. */
  relist() {
    this.#delivered = this.server.history.length;
    this.#feed.listStarted();
    this.#feed.listed(this.server.object ? [this.server.object] : []);
    this.#feed.listEnded();
    this.#feed.watching();
  }

  turn(): Promise<void> {
    return new Promise((resolve, reject) =>
      this.calls.push((fails) => (fails ? reject(new Error("fails")) : resolve())),
    );
  }

  async #request({ method, path, body }) {
    const next = () => new Promise<Treatment>((resolve) => this.requests.push(resolve));
    const treatment = await next();
    if (treatment === "unavailable") throw apiError(method, 503, {});
    if (treatment === "forbidden") throw apiError(method, 403, {});
    const before = this.server.get();
    const after = method === "GET" ? before : this.server.patch(body, path.endsWith("/status"));
    if (method !== "GET") this.onWrite(before, after);
    if (treatment === "late") await next();
    if (treatment === "lost") throw new ConnectionError("the reply was lost");
    if (method !== "GET") this.lastWritten = after;
    return after;
  }
}
