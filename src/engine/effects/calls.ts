import { toError } from "../../base/to-error.js";

/** A promise that knows whether anyone has asked for its outcome: `await` calls a subclass's `then`. */
class Call<Value> extends Promise<Value> {
  static override readonly [Symbol.species] = Promise;
  awaited = false;

  override then<Fulfilled = Value, Rejected = never>(
    fulfilled?: ((value: Value) => Fulfilled | PromiseLike<Fulfilled>) | null,
    rejected?: ((reason: unknown) => Rejected | PromiseLike<Rejected>) | null,
  ): Promise<Fulfilled | Rejected> {
    this.awaited = true;
    return super.then(fulfilled, rejected);
  }
}

/** The calls of `apply` and `step` in one run. One that fails unawaited fails the handler, and not the process. */
export class Calls {
  /** What calls have just rejected with. A promise chained to one of them may turn out to be unhandled. */
  private static readonly recent = new Map<unknown, Calls>();

  private readonly pending = new Set<Promise<unknown>>();
  private readonly failed: { readonly error: Error; readonly call?: Call<unknown> }[] = [];

  /** @param onUnawaited Told of each such failure. */
  constructor(private readonly onUnawaited: (error: Error) => void) {}

  track<Value>(work: Promise<Value>): Promise<Value> {
    const call = new Call<Value>((resolve, reject) => void work.then(resolve, reject));
    const ended: Promise<unknown> = Promise.prototype.then.call(
      call,
      () => this.pending.delete(ended),
      (reason) => this.rejected(call, reason).then(() => this.pending.delete(ended)),
    );
    this.pending.add(ended);
    return call;
  }

  /** Resolves once all calls have ended, and rejects if one has failed that nobody awaited. */
  async settled(): Promise<void> {
    while (this.pending.size > 0) {
      await Promise.all(this.pending);
      // Code that was not awaited either may go on to a further call.
      await nextTask();
    }
    const failure = this.failed.find(({ call }) => !call?.awaited);
    if (failure) throw failure.error;
  }

  private async rejected(call: Call<unknown>, reason: unknown): Promise<void> {
    const { recent, claim } = Calls;
    if (recent.size === 0) process.on("unhandledRejection", claim);
    recent.set(reason, this);
    await nextTask();
    if (recent.delete(reason) && recent.size === 0) process.off("unhandledRejection", claim);
    if (!call.awaited) this.fail(reason, call);
  }

  private fail(reason: unknown, call?: Call<unknown>): void {
    const error = toError(reason);
    this.failed.push({ error, ...(call && { call }) });
    this.onUnawaited(error);
  }

  private static readonly claim = (reason: unknown): void => {
    const calls = Calls.recent.get(reason);
    if (calls) calls.fail(reason);
    // What is not ours ends the process, as it would have without this listener.
    else if (process.listenerCount("unhandledRejection") === 1) throw reason;
  };
}

function nextTask(): Promise<void> {
  return new Promise((resolve) => setImmediate(resolve));
}
