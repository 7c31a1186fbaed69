import { milliseconds, type Duration } from "../../base/duration.js";
import { pause } from "../../client/abort.js";
import { checkFilter, matches, type ProxiedRequest, type RequestFilter } from "./requests.js";

/** The request waits for a hook. If that gives `"drop"`, or throws, the connection is dropped. */
export type FaultHook = (request: ProxiedRequest) => void | "drop" | Promise<void | "drop">;

/** Which requests to disturb, and how. Several ways may be combined; they happen in the order listed. */
export interface FaultRule {
  /** Default: every request. */
  readonly on?: RequestFilter;
  /** Let this many matching requests by first. Default: 0. */
  readonly skip?: number;
  /** How many requests to disturb, or `Infinity`. Default: 1. */
  readonly times?: number;

  /** Wait this long before passing the request on. */
  readonly delay?: Duration;
  /** Keep the request from the server, or its reply from the caller, until `release()`. */
  readonly hold?: "request" | "reply";
  /** Runs before the request is passed on. */
  readonly before?: FaultHook;
  /** Answer with this status code, and do not pass the request on. */
  readonly refuse?: number;
  /** The refusal's message. Default: "injected fault". */
  readonly message?: string;
  /** The refusal's Retry-After, in seconds. Default: none. */
  readonly retryAfter?: number;
  /** Runs once the server has answered, before the caller hears. */
  readonly after?: FaultHook;
  /** Drop the connection: before the server sees the request, or once it has acted on it. */
  readonly drop?: "request" | "reply";
}

/** A rule that has been injected. */
export interface Fault {
  /** The requests that it has caught so far. */
  readonly hits: readonly ProxiedRequest[];
  /** Resolves when it first takes effect: for a held or dropped reply, once the server has answered. */
  readonly hit: Promise<ProxiedRequest>;
  /** Ends the fault, and lets held requests and replies go on. */
  release(): void;
}

const actions = ["delay", "hold", "before", "refuse", "after", "drop"] as const;

export class ActiveFault implements Fault {
  readonly rule: FaultRule;
  readonly hits: ProxiedRequest[] = [];
  readonly hit: Promise<ProxiedRequest>;
  readonly #delay: number;
  readonly #released: Promise<void>;
  readonly #ending = new AbortController();
  #announce: (request: ProxiedRequest) => void = () => {};
  #seen = 0;

  constructor(rule: FaultRule) {
    if (!actions.some((action) => rule[action] !== undefined)) {
      throw new TypeError(`A fault needs one of: ${actions.join(", ")}.`);
    }
    if (
      rule.refuse !== undefined &&
      !(Number.isInteger(rule.refuse) && rule.refuse >= 400 && rule.refuse < 600)
    ) {
      throw new TypeError(`refuse: ${rule.refuse} is not a status code from 400 to 599.`);
    }
    checkFilter(rule.on ?? {});
    this.rule = rule;
    this.#delay = milliseconds(rule.delay ?? 0, "delay");
    this.hit = new Promise((resolve) => (this.#announce = resolve));
    this.#released = new Promise((resolve) => this.#ending.signal.addEventListener("abort", () => resolve()));
  }

  readonly release = (): void => this.#ending.abort();

  get released(): boolean {
    return this.#ending.signal.aborted;
  }

  /** Whether the request is one to disturb. If so it is counted. */
  claims(request: ProxiedRequest): boolean {
    const { on = {}, skip = 0, times = 1 } = this.rule;
    if (this.hits.length >= times || !matches(on, request) || ++this.#seen <= skip) return false;
    this.hits.push(request);
    return true;
  }

  async onRequest(request: ProxiedRequest): Promise<"drop" | "refuse" | "pass"> {
    const { hold, before, refuse, after, drop } = this.rule;
    if (refuse !== undefined || (hold !== "reply" && drop !== "reply" && !after)) this.#announce(request);
    if (this.#delay > 0) await pause(this.#delay, this.#ending.signal);
    if (hold === "request") await this.#released;
    if ((await before?.(request)) === "drop" || drop === "request") return "drop";
    return refuse === undefined ? "pass" : "refuse";
  }

  async onReply(request: ProxiedRequest): Promise<"drop" | "pass"> {
    const { hold, after, drop } = this.rule;
    this.#announce(request);
    if (hold === "reply") await this.#released;
    return (await after?.(request)) === "drop" || drop === "reply" ? "drop" : "pass";
  }
}

const reasons: Readonly<Record<number, string>> = {
  400: "BadRequest",
  401: "Unauthorized",
  403: "Forbidden",
  404: "NotFound",
  409: "Conflict",
  410: "Expired",
  422: "Invalid",
  429: "TooManyRequests",
  500: "InternalError",
  503: "ServiceUnavailable",
  504: "Timeout",
};

/** A Status such as the API server refuses with. */
export function failureStatus(code: number, message = "injected fault"): object {
  return {
    apiVersion: "v1",
    kind: "Status",
    metadata: {},
    status: "Failure",
    reason: reasons[code],
    message,
    code,
  };
}
