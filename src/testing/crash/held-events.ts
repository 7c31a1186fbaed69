/** Keeps back what the watches of one resource deliver, in order. */
export class HeldEvents {
  /** The plural, such as `secrets`. Undefined while no watch lags. */
  resource: string | undefined;
  readonly #deliveries: (() => void)[] = [];

  get count(): number {
    return this.#deliveries.length;
  }

  pass(resource: string, deliver: () => void): void {
    if (resource === this.resource) this.#deliveries.push(deliver);
    else deliver();
  }

  /** Delivers what is held. Later events are held again. */
  release(): void {
    for (const deliver of this.#deliveries.splice(0)) deliver();
  }

  /** Ends the lag. */
  end(): void {
    this.resource = undefined;
    this.release();
  }
}
