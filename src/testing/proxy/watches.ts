import { milliseconds, type Duration } from "../../base/duration.js";
import { pause } from "../../client/abort.js";
import { LineSplitter } from "../../client/lines.js";
import { failureStatus } from "./faults.js";
import { checkFilter, matches, type ProxiedRequest, type RequestFilter } from "./requests.js";

/** The watches that match a filter. `cut`, `expire` and `send` act on those that are open now. */
export interface Watches {
  /** How many are open. */
  readonly count: number;
  /** Breaks them off, without a clean end. */
  cut(): void;
  /** Ends them with 410 Gone, so that their callers must list again. Events that were held back are lost. */
  expire(): void;
  /** Puts a line between their events: text as it is, anything else as JSON. */
  send(line: string | object): void;
  /** Keeps events back, also on watches that open later, until `release()`. */
  hold(): { release(): void };
  /** Makes each event this late, also on watches that open later, until `release()`. */
  delay(duration: Duration): { release(): void };
}

/** The caller's end of a watch. */
export interface WatchOutput {
  write(text: string): void;
  end(): void;
  cut(): void;
}

interface Lag {
  readonly filter: RequestFilter;
  wait(): Promise<void>;
}

export class WatchRegistry {
  readonly #open = new Set<ProxiedWatch>();
  readonly #lags = new Set<Lag>();
  readonly #stopped: AbortSignal;

  constructor(stopped: AbortSignal) {
    this.#stopped = stopped;
  }

  open(request: ProxiedRequest, output: WatchOutput): ProxiedWatch {
    const lag = (): Promise<unknown> =>
      Promise.all([...this.#lags].filter(({ filter }) => matches(filter, request)).map((lag) => lag.wait()));
    const watch: ProxiedWatch = new ProxiedWatch(request, output, lag, () => this.#open.delete(watch));
    this.#open.add(watch);
    return watch;
  }

  select(filter: RequestFilter): Watches {
    checkFilter(filter);
    const selected = (): ProxiedWatch[] => [...this.#open].filter(({ request }) => matches(filter, request));
    return {
      get count() {
        return selected().length;
      },
      cut: () => selected().forEach((watch) => watch.cut()),
      expire: () => selected().forEach((watch) => watch.expire()),
      send: (line) => selected().forEach((watch) => watch.send(line)),
      hold: () => this.#lag(filter, undefined),
      delay: (duration) => this.#lag(filter, milliseconds(duration, "delay")),
    };
  }

  #lag(filter: RequestFilter, delay: number | undefined): { release(): void } {
    const ending = new AbortController();
    const released = new Promise<void>((resolve) => ending.signal.addEventListener("abort", () => resolve()));
    const lag = {
      filter,
      wait: () => (delay === undefined ? released : pause(delay, ending.signal, this.#stopped)),
    };
    this.#lags.add(lag);
    return {
      release: () => {
        this.#lags.delete(lag);
        ending.abort();
      },
    };
  }
}

/** Passes on whole lines in order, so that an injected one never lands inside another. */
export class ProxiedWatch {
  readonly request: ProxiedRequest;
  readonly #lag: () => Promise<unknown>;
  readonly #onClose: () => void;
  readonly #lines = new LineSplitter(Infinity);
  #output: WatchOutput | undefined;
  #backlog: Promise<unknown> = Promise.resolve();

  constructor(
    request: ProxiedRequest,
    output: WatchOutput,
    lag: () => Promise<unknown>,
    onClose: () => void,
  ) {
    this.request = request;
    this.#output = output;
    this.#lag = lag;
    this.#onClose = onClose;
  }

  fromServer(chunk: Buffer): void {
    for (const line of this.#lines.push(chunk)) this.#inTurn(() => this.send(line!));
  }

  serverEnded(): void {
    this.#inTurn(() => this.close()?.end());
  }

  send(line: string | object): void {
    this.#output?.write(`${typeof line === "string" ? line : JSON.stringify(line)}\n`);
  }

  expire(): void {
    this.send({ type: "ERROR", object: failureStatus(410, "too old resource version (injected)") });
    this.close()?.end();
  }

  cut(): void {
    this.close()?.cut();
  }

  /** Stops passing anything on, and hands over the output if it was still open. */
  close(): WatchOutput | undefined {
    const output = this.#output;
    this.#output = undefined;
    this.#onClose();
    return output;
  }

  #inTurn(action: () => void): void {
    this.#backlog = Promise.all([this.#backlog, this.#lag()]).then(action);
  }
}
