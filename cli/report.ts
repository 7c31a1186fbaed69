import process from "node:process";
import { Option, type Command } from "commander";
import { finding, type Finding, type Report } from "../codegen/check/findings.js";
import { InputError } from "../src/base/input-error.js";
import { formats, type Format } from "./formats.js";
import { collectNames, collectPaths, parsePath } from "./options.js";
import { print } from "./terminal.js";

export interface ReportFlags {
  readonly format: Format;
  readonly failOn: Finding["severity"];
}

export function formatOption(): Option {
  return new Option("--format <format>", "how to print findings")
    .choices(Object.keys(formats))
    .default("text");
}

export function failOnOption(): Option {
  return new Option("--fail-on <severity>", "the least severity that gives exit status 1")
    .choices(["error", "warning"])
    .default("error");
}

/** The flags that `diff` and `validate` share. All but the `ReportFlags` are options of their functions. */
export function addGateOptions(command: Command): Command {
  return command
    .option("--exclude <glob...>", "files and folders to leave out; may be repeated", collectPaths)
    .option("--skip <kind...>", "kinds to leave out; may be repeated", collectNames)
    .option("--baseline <file>", "do not report the findings that this file accepts", parsePath)
    .option("--write-baseline <file>", "accept every finding, and write them to this file", parsePath)
    .addOption(failOnOption())
    .addOption(formatOption());
}

/** Prints a command's findings and sets the exit status. */
export async function printReport(
  command: string,
  { format, failOn }: ReportFlags,
  run: () => Promise<Report>,
): Promise<void> {
  const fails = ({ severity }: Finding): boolean => severity === "error" || severity === failOn;
  try {
    const report = await run();
    print(formats[format](report, { command, fails, completed: true }));
    process.exitCode = report.findings.some(fails) ? 1 : 0;
  } catch (error) {
    // A program that reads only stdout must not take bad input for a pass.
    if (error instanceof InputError && format !== "text") {
      const findings = [finding("error", error, { message: error.reason })];
      print(formats[format]({ findings, summary: "Could not run" }, { command, fails, completed: false }));
    }
    throw error;
  }
}
