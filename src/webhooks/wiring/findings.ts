import type { Logger } from "../../base/logger.js";

/** Something about the way from the API server to the webhooks. */
export interface Finding {
  /** What is wrong and how to fix it, in words that anyone who can reach the monitoring port may read. */
  readonly message: string;
  /** False if the webhooks may well work, as when the operator is not allowed to look. */
  readonly broken: boolean;
  /** Goes only to the log. */
  readonly error?: string;
}

export function fault(message: string): Finding {
  return { message, broken: true };
}

/** The latest findings of each check. One is logged when it is new. */
export class Findings {
  private readonly byCheck = new Map<string, readonly Finding[]>();

  constructor(private readonly log: Logger) {}

  get all(): Finding[] {
    return [...this.byCheck.values()].flat();
  }

  report(check: string, findings: readonly Finding[]): void {
    const before = this.all;
    const distinct = [...new Map(findings.map((finding) => [finding.message, finding])).values()];
    this.byCheck.set(check, distinct);
    for (const { message, broken, error } of distinct) {
      if (before.some((known) => known.message === message && known.error === error)) continue;
      this.log[broken ? "error" : "warn"]({ error }, message);
    }
    const isBroken = (list: readonly Finding[]): boolean => list.some(({ broken }) => broken);
    if (isBroken(before) && !isBroken(this.all)) this.log.info("the webhooks' wiring is in order");
  }
}
