import { backoffDelay } from "../base/backoff.js";
import { pause } from "../client/abort.js";
import { TemporaryError } from "../handlers/errors.js";
import type { HookContext, OperatorOptions } from "./options.js";
import type { Part } from "./part.js";

/** For a `TemporaryError` without a delay. Nothing is handled meanwhile, so the cap is low. */
const backoff = { initial: 1_000, max: 30_000 };
/** `setTimeout` takes a longer delay for none. */
const longestDelay = 2 ** 31 - 1;

/** Calls `onStartup`, again after each `TemporaryError`, and `onShutdown` if that succeeded in the end. */
export class Hooks implements Part {
  /** How often `onStartup` has asked to be tried again. It is 0 once it has succeeded. */
  retries = 0;

  constructor(
    private readonly options: Pick<OperatorOptions, "onStartup" | "onShutdown">,
    private readonly context: HookContext,
  ) {}

  async start(stopping: AbortSignal): Promise<void> {
    do {
      try {
        await this.options.onStartup?.(this.context);
        this.retries = 0;
      } catch (error) {
        if (!(error instanceof TemporaryError)) throw error;
        await this.waitToRetry(error, stopping);
      }
    } while (this.retries > 0 && !stopping.aborted);
  }

  async stop(): Promise<void> {
    if (this.retries === 0) await this.options.onShutdown?.(this.context);
  }

  private async waitToRetry(error: TemporaryError, stopping: AbortSignal): Promise<void> {
    const { message, delay, "~warning": warning } = error;
    const attempt = ++this.retries;
    if (stopping.aborted) return;
    const wait = Math.min(Math.ceil(delay ?? backoffDelay(attempt, backoff)), longestDelay);
    this.context.log.warn({ error: message, attempt }, `onStartup failed, and is tried again in ${wait} ms`);
    if (warning && attempt === 1) this.context.log.warn(warning);
    await pause(wait, stopping);
  }
}
