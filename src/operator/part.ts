/** Something that runs beside the handlers. Parts start in order before anything is watched, and stop in reverse. */
export interface Part {
  /** If it throws, so does the operator's `start`. It should return soon once `stopping` aborts. */
  start?(stopping: AbortSignal): unknown;
  /** Called after the last handler has ended, if `start` succeeded. */
  stop?(): unknown;
}

export class Parts {
  private readonly started: Part[] = [];
  private readonly stopping = new AbortController();
  private starting: Promise<void> | undefined;

  constructor(private readonly parts: readonly Part[]) {}

  get isStopping(): boolean {
    return this.stopping.signal.aborted;
  }

  start(): Promise<void> {
    return (this.starting = this.startEach());
  }

  /** Starts no more parts. Resolves once the one that is starting has done so, or failed. */
  async cancelStart(): Promise<void> {
    this.stopping.abort();
    await this.starting?.catch(() => {});
  }

  /** A part that throws does not keep the others from stopping. */
  async stop(): Promise<void> {
    const part = this.started.pop();
    if (!part) return;
    try {
      await part.stop?.();
    } finally {
      await this.stop();
    }
  }

  private async startEach(): Promise<void> {
    for (const part of this.parts) {
      if (this.isStopping) return;
      await part.start?.(this.stopping.signal);
      this.started.push(part);
    }
  }
}
