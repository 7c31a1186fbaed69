import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { Argument, Command, InvalidArgumentError } from "commander";
import { manifests } from "./checks/manifests.js";
import { generatorParts } from "./generator/index.js";
import { writeChart, writeDocs } from "./harness/publish.js";
import { describeMachine, isMet, progress, toMarkdown, type Part, type Settings } from "./harness/report.js";
import { buildPackage, crdkitCommand } from "./harness/workspace.js";
import { runtimeParts, stopCluster } from "./runtime/index.js";

const groups: Readonly<Record<string, readonly Part[]>> = {
  generator: generatorParts,
  checks: [manifests],
  runtime: runtimeParts,
};

interface Options extends Settings {
  readonly build: boolean;
  readonly writeDocs?: boolean;
}

function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("Give a whole number above zero.");
  return Number(text);
}

function twoCounts(text: string): [number, number] {
  const [small, large, ...rest] = text.split(",").map(count);
  if (!small || !large || small >= large || rest.length > 0)
    throw new InvalidArgumentError("Give two sizes, the smaller first, such as 5000,50000.");
  return [small, large];
}

function existingPath(text: string): string {
  if (!existsSync(text)) throw new InvalidArgumentError("There is nothing at that path.");
  return resolve(text);
}

function selectParts(names: readonly string[]): Part[] {
  return Object.entries(groups).flatMap(([group, parts]) =>
    parts.filter(({ name }) => names.length === 0 || names.includes(group) || names.includes(name)),
  );
}

async function bench(names: readonly string[], options: Options): Promise<void> {
  if (options.build || !existsSync(crdkitCommand)) {
    progress("Building the package");
    buildPackage();
  }
  console.log(`${describeMachine()}\n`);
  if (options.writeDocs) writeDocs("machine", { notes: [describeMachine()], bars: [] });
  for (const part of selectParts(names)) {
    if (part.needsCorpus && options.corpus === undefined) {
      progress(`Skipping ${part.name}, which needs --corpus`);
      if (names.includes(part.name)) process.exitCode = 2;
      continue;
    }
    progress(`Running ${part.name}`);
    const report = await part.run(options);
    console.log(`## ${part.name}\n\n${toMarkdown(report)}\n`);
    writeChart(part.name, report, options.writeDocs === true);
    if (options.writeDocs) writeDocs(part.name, report);
    if (!report.bars.every(isMet)) process.exitCode ??= 1;
  }
}

const choices = new Set([...Object.keys(groups), ...selectParts([]).map(({ name }) => name)]);

try {
  await new Command("npm run bench --")
    .description("Measures the built package. Exits with 1 if a bar is missed, and 2 if it could not run.")
    .addArgument(new Argument("[parts...]", "what to run, by default all").choices([...choices]))
    .option("--rounds <count>", "side-by-side rounds, of which the median counts", count, 3)
    .option("--objects <count>", "objects in the runtime's workload", count, 10_000)
    .option("--growth <small,large>", "the sizes that the growth part compares", twoCounts, [5_000, 50_000])
    .option("--peer <program>", "another operator for the workload, such as one in Go", existingPath)
    .option("--corpus <folder>", "the CRDs that the generator's parts run on", existingPath)
    .option("--no-build", "measure the package as the last run built it")
    .option("--write-docs", "put the figures and charts into docs/performance.md")
    .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
    .action(bench)
    .parseAsync();
} catch (error) {
  console.error(error);
  process.exitCode = 2;
} finally {
  await stopCluster();
}
