const newline = 0x0a;

/**
 * Cuts a stream of bytes into lines, holding no more than `limit` bytes of an unfinished one. node:readline has no
 * such limit, and takes three times the CPU for each watch event.
 */
export class LineSplitter {
  readonly #limit: number;
  #pending: Buffer[] = [];
  #length = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  /** Yields each line that `chunk` completes, or undefined in place of one that was too long. */
  *push(chunk: Buffer): Generator<string | undefined> {
    let start = 0;
    for (let end; (end = chunk.indexOf(newline, start)) !== -1; start = end + 1) {
      if (this.#length === 0 && end - start <= this.#limit) {
        yield chunk.toString("utf8", start, end);
        continue;
      }
      this.#hold(chunk.subarray(start, end));
      const line = this.#length > this.#limit ? undefined : Buffer.concat(this.#pending).toString();
      this.#pending = [];
      this.#length = 0;
      yield line;
    }
    if (start < chunk.length) this.#hold(chunk.subarray(start));
  }

  #hold(part: Buffer): void {
    this.#length += part.length;
    if (this.#length > this.#limit) this.#pending = [];
    else this.#pending.push(part);
  }
}
