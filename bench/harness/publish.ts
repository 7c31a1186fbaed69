import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { drawChart } from "./chart.js";
import { progress, toMarkdown, type Report } from "./report.js";
import { repository, workspace } from "./workspace.js";

const docs = join(repository, "docs");

/** Writes a part's chart, if it has one: beside the docs, or else into the workspace. */
export function writeChart(name: string, { chart }: Report, forDocs: boolean): void {
  if (!chart) return;
  const folder = join(forDocs ? docs : workspace, "charts");
  const file = join(folder, `${name}.svg`);
  mkdirSync(folder, { recursive: true });
  writeFileSync(file, drawChart(chart));
  progress(`Wrote ${file}`);
}

/** Replaces a part's block in docs/performance.md. The manual gives figures; bars are for those who work on crdkit. */
export function writeDocs(name: string, report: Report): void {
  const file = join(docs, "performance.md");
  const [opening, closing] = [`<!-- bench:${name} -->`, `<!-- /bench:${name} -->`];
  const page = readFileSync(file, "utf8");
  const [start, end] = [page.indexOf(opening), page.indexOf(closing)];
  if (start === -1 || end < start) throw new Error(`${file} needs the lines ${opening} and ${closing}.`);

  const titles = report.chart?.map(({ title }) => title).join("; ");
  const block = [
    opening,
    ...(titles ? [`![${titles}](charts/${name}.svg)`] : []),
    toMarkdown({ ...report, bars: [] }),
    "",
  ];
  writeFileSync(file, page.slice(0, start) + block.join("\n\n") + page.slice(end));
}
