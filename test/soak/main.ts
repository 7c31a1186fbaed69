import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Argument, Command } from "commander";
import { startControlPlane } from "crdkit/testing";
import { recovery } from "./recovery.js";
import { scale } from "./scale.js";
import { storm } from "./storm.js";
import { Widget } from "./subject.js";
import type { Bench } from "./support.js";

const parts = { storm, recovery, scale };

const command = new Command("npm run soak --")
  .description("Runs an operator under churn and faults, on a control plane of its own.")
  .addArgument(
    new Argument("[parts...]", "what to run").choices([...Object.keys(parts), "all"]).default(["storm"]),
  )
  .option("--seed <text>", "decides the changes and the faults, though not their timing", "1")
  .option("--rounds <number>", "rounds of the storm, at least 2", Number, 4)
  .option("--seconds <number>", "of churn and faults in each round", Number, 20)
  .option("--short", "the same as --rounds 2 --seconds 15")
  .parse();
const { short, ...given } = command.opts<{
  seed: string;
  rounds: number;
  seconds: number;
  short?: boolean;
}>();
const options = { ...given, ...(short && { rounds: 2, seconds: 15 }) };
if (!Number.isInteger(options.rounds) || options.rounds < 2 || !(options.seconds > 0))
  command.error("--rounds must be a whole number from 2, and --seconds above 0.", { exitCode: 2 });
const asked: string[] = command.processedArgs[0];
const runs = (part: string) => asked.includes(part) || asked.includes("all");

const folder = await mkdtemp(join(tmpdir(), "crdkit-soak-"));
const plane = await startControlPlane({ crds: Widget.crd, garbageCollection: runs("storm") });
const check: Bench["check"] = (promise, holds, figures) => {
  console.log(`${holds ? "ok  " : "FAIL"}  ${promise}: ${figures}`);
  if (!holds) process.exitCode = 1;
};

for (const [name, run] of Object.entries(parts)) {
  if (!runs(name)) continue;
  console.log(`${name} (Kubernetes ${plane.version}, Node ${process.versions.node}, seed ${options.seed})`);
  await run({ plane, folder, check }, options).catch((error) =>
    check(`${name} runs to its end`, false, error.message),
  );
}
await plane.stop();
if (process.exitCode) console.error(`The replicas' logs are in ${folder}.`);
else await rm(folder, { recursive: true });
