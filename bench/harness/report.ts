import { availableParallelism, cpus, totalmem } from "node:os";
import type { Panel } from "./chart.js";

/** What the command line asks for. */
export interface Settings {
  readonly rounds: number;
  readonly objects: number;
  readonly growth: readonly [small: number, large: number];
  /** The absolute path of a program that does the workload in another way. */
  readonly peer?: string;
  /** The absolute path of a folder of CRDs. */
  readonly corpus?: string;
}

/** One selectable benchmark. Its report replaces the `<!-- bench:NAME -->` block of docs/performance.md. */
export interface Part {
  readonly name: string;
  readonly needsCorpus?: boolean;
  run(settings: Settings): Promise<Report>;
}

/** A figure that must not exceed a limit. */
export interface Bar {
  readonly name: string;
  readonly measured: number;
  readonly atMost: number;
  /** Follows each number, such as `×` or ` MB`. */
  readonly unit?: string;
}

export interface Report {
  /** The sizes and rounds of this run, and anything that it had to leave out. */
  readonly notes: readonly string[];
  /** The first row is the heading. */
  readonly table?: readonly (readonly (string | number)[])[];
  readonly bars: readonly Bar[];
  readonly chart?: readonly Panel[];
}

export function isMet({ measured, atMost }: Bar): boolean {
  return measured <= atMost;
}

/** Three significant digits, but no whole number is rounded. */
export function formatNumber(value: number): string {
  const digits = Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return value.toLocaleString("en-US", digits);
}

export function progress(message: string): void {
  process.stderr.write(`${message}\n`);
}

export function toMarkdown({ notes, table, bars }: Report): string {
  const verdicts = bars.map((bar) => {
    const withUnit = (value: number): string => formatNumber(value) + (bar.unit ?? "");
    return [bar.name, withUnit(bar.measured), withUnit(bar.atMost), isMet(bar) ? "met" : "**missed**"];
  });
  return [
    notes.join(" "),
    ...(table ? [markdownTable(table)] : []),
    ...(bars.length > 0 ? [markdownTable([["Bar", "Measured", "At most", "Result"], ...verdicts])] : []),
  ].join("\n\n");
}

export function describeMachine(): string {
  const hardware = `${availableParallelism()} cores of ${cpus()[0]?.model.trim()}`;
  return `Node ${process.versions.node} on ${process.platform}, ${hardware}, ${Math.round(totalmem() / 2 ** 30)} GB.`;
}

function markdownTable(rows: NonNullable<Report["table"]>): string {
  const [heading = [], ...body] = rows.map((row) =>
    row.map((cell) => (typeof cell === "number" ? formatNumber(cell) : cell)),
  );
  const widths = heading.map((title, column) =>
    Math.max(3, title.length, ...body.map((row) => row[column]?.length ?? 0)),
  );
  return [heading, widths.map((width) => "-".repeat(width)), ...body]
    .map((row) => `| ${widths.map((width, column) => (row[column] ?? "").padEnd(width)).join(" | ")} |`)
    .join("\n");
}
