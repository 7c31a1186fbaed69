import process from "node:process";
import { Command, CommanderError } from "commander";
import { version } from "../codegen/own-package.js";
import { InputError } from "../src/base/input-error.js";
import { addCheck } from "./commands/check.js";
import { addDev } from "./commands/dev.js";
import { addDiff } from "./commands/diff.js";
import { addExplain } from "./commands/explain.js";
import { addGen } from "./commands/gen.js";
import { addInit } from "./commands/init.js";
import { addManifests } from "./commands/manifests.js";
import { addMigrate } from "./commands/migrate.js";
import { addPlan } from "./commands/plan.js";
import { addRelease } from "./commands/release.js";
import { addRun } from "./commands/run.js";
import { addValidate } from "./commands/validate.js";
import { printError } from "./terminal.js";

/** Each of these declares one command, and imports the code that does the work only when it runs. */
const commands = [
  addGen,
  addCheck,
  addDiff,
  addValidate,
  addInit,
  addDev,
  addRun,
  addExplain,
  addPlan,
  addManifests,
  addMigrate,
  addRelease,
];

/** Runs a command line and sets `process.exitCode`. Only a fault in crdkit itself shows a stack trace. */
export async function runCommand(args: readonly string[]): Promise<void> {
  try {
    await createProgram().parseAsync(args, { from: "user" });
  } catch (error) {
    if (error instanceof InputError) printError(error.message);
    else if (!(error instanceof CommanderError)) console.error(error);
    process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : 2;
  }
}

function createProgram(): Command {
  const program = new Command("crdkit")
    .description("Typed Kubernetes operators from any CRD")
    .version(version)
    .showHelpAfterError("(add --help for usage)")
    .addHelpText("afterAll", "\nExit status: 0 fine, 1 findings, 2 could not run.")
    .exitOverride();
  for (const add of commands) add(program);
  return program;
}
