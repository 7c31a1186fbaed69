/** In milliseconds: the longest that a line waits. */
const patience = 50;

/**
 * Gathers the lines of a busy process into few writes, because a write to a pipe costs more than handling an
 * object does. A line after a quiet spell goes out at once, and so does all that waits when the process exits.
 */
export class LogBuffer {
  private waiting = "";
  private timer: NodeJS.Timeout | undefined;
  private readonly onExit = (): void => this.flush();

  constructor(private readonly output: (text: string) => void) {}

  write(line: string): void {
    this.waiting += line;
    if (this.timer) return;
    process.on("exit", this.onExit);
    this.tick();
  }

  flush(): void {
    const text = this.waiting;
    this.waiting = "";
    if (text !== "") this.output(text);
  }

  private tick(): void {
    const busy = this.waiting !== "";
    this.flush();
    this.timer = busy ? setTimeout(() => this.tick(), patience).unref() : undefined;
    if (!busy) process.off("exit", this.onExit);
  }
}
