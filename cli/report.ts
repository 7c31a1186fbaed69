import { isAbsolute, relative, sep } from "node:path";
import process from "node:process";
import { Option } from "commander";
import { finding, hasErrors, type Finding, type Report } from "../codegen/check/findings.js";
import { isUrl } from "../codegen/read/sources.js";
import { counted } from "../codegen/words.js";
import { formatPlace, InputError } from "../src/base/input-error.js";
import { oneLine, print } from "./terminal.js";

export const formats = {
  text: (report: Report): string => [...report.findings.map(textLine), totals(report)].join("\n"),
  json: ({ findings }: Report): string => JSON.stringify({ findings }, undefined, 2),
  github: (report: Report): string => [...report.findings.map(annotation), totals(report)].join("\n"),
};

export type Format = keyof typeof formats;

export function formatOption(): Option {
  return new Option("--format <format>", "how to print findings")
    .choices(Object.keys(formats))
    .default("text");
}

/** Prints a command's findings and sets the exit status. */
export async function printReport(format: Format, run: () => Promise<Report>): Promise<void> {
  try {
    const report = await run();
    print(formats[format](report));
    process.exitCode = hasErrors(report) ? 1 : 0;
  } catch (error) {
    // A program that reads only stdout must not take bad input for a pass.
    if (error instanceof InputError && format !== "text") {
      const findings = [finding("error", error, { message: error.reason })];
      print(formats[format]({ findings, summary: "Could not run" }));
    }
    throw error;
  }
}

function describe({ kind, name, version, path, message, breaks = [] }: Finding): string {
  const subject = [kind, version ?? name].filter(Boolean).join(" ");
  const effect = breaks.length > 0 ? ` (affects ${breaks.join(" and ")})` : "";
  return oneLine([subject, path, message].filter(Boolean).join(": ") + effect);
}

function textLine(found: Finding): string {
  return `${found.severity}: ${oneLine(formatPlace(found))}: ${describe(found)}`;
}

function annotation(found: Finding): string {
  const escape = (text: string, special: RegExp): string => text.replace(special, encodeURIComponent);
  const file = escape(inRepository(found.file), /[%\r\n:,]/g);
  return `::${found.severity} file=${file},line=${found.line}::${escape(describe(found), /%/g)}`;
}

/** GitHub places an annotation by its path from the repository's root, wherever the step runs. */
function inRepository(file: string): string {
  if (isUrl(file) || file === "<stdin>") return file;
  const path = relative(process.env.GITHUB_WORKSPACE ?? ".", file);
  return path.startsWith("..") || isAbsolute(path) ? file : path.replaceAll(sep, "/");
}

function totals({ findings, summary }: Report): string {
  const errors = findings.filter(({ severity }) => severity === "error").length;
  const counts = `${counted(errors, "error")}, ${counted(findings.length - errors, "warning")}`;
  return `${oneLine(summary)}: ${findings.length > 0 ? counts : "no findings"}.`;
}
