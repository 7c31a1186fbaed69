import { isAbsolute, relative, sep } from "node:path";
import process from "node:process";
import { pathToFileURL } from "node:url";
import type { Finding, Report } from "../codegen/check/findings.js";
import { version } from "../codegen/own-package.js";
import { isGit } from "../codegen/read/git.js";
import { isUrl } from "../codegen/read/sources.js";
import { counted } from "../codegen/words.js";
import { formatPlace } from "../src/base/input-error.js";
import { oneLine } from "./terminal.js";

/** What some formats have to know beside the report. */
export interface Run {
  /** Such as `validate`. */
  readonly command: string;
  readonly fails: (finding: Finding) => boolean;
  /** False if the report holds only the reason why the command could not run. */
  readonly completed: boolean;
}

export const formats = {
  text: (report: Report): string => [...report.findings.map(textLine), totals(report)].join("\n"),
  json: ({ findings, accepted }: Report): string => JSON.stringify({ findings, accepted }, undefined, 2),
  github: (report: Report): string => [...report.findings.map(annotation), totals(report)].join("\n"),
  sarif,
  junit,
};

export type Format = keyof typeof formats;

function subjectOf({ kind, name, version, path }: Finding): string[] {
  return [[kind, version ?? name].filter(Boolean).join(" "), path].filter(Boolean);
}

function describe(found: Finding): string {
  const effect = found.breaks?.length ? ` (affects ${found.breaks.join(" and ")})` : "";
  return oneLine([...subjectOf(found), found.message].join(": ") + effect);
}

function textLine(found: Finding): string {
  return `${found.severity}: ${oneLine(formatPlace(found))}: ${describe(found)}`;
}

function totals({ findings, summary, accepted = [] }: Report): string {
  const errors = findings.filter(({ severity }) => severity === "error").length;
  const counts = `${counted(errors, "error")}, ${counted(findings.length - errors, "warning")}`;
  const rest = accepted.length > 0 ? `, and ${accepted.length} accepted by the baseline` : "";
  return `${oneLine(summary)}: ${findings.length > 0 ? counts : "no findings"}${rest}.`;
}

function annotation(found: Finding): string {
  const escape = (text: string, special: RegExp): string => text.replace(special, encodeURIComponent);
  const file = escape(inRepository(found.file), /[%\r\n:,]/g);
  return `::${found.severity} file=${file},line=${found.line}::${escape(describe(found), /%/g)}`;
}

/** GitHub places a finding by its path from the repository's root, wherever the step runs. */
function inRepository(file: string): string {
  if (isUrl(file) || isGit(file) || file === "<stdin>") return file;
  const path = relative(process.env.GITHUB_WORKSPACE ?? ".", file);
  return path.startsWith("..") || isAbsolute(path) ? file : path.replaceAll(sep, "/");
}

/** SARIF 2.1.0. Accepted findings are left out, since GitHub would show them although they were marked. */
function sarif({ findings }: Report, { command, completed }: Run): string {
  const ruleOf = ({ rule }: Finding): string => (rule ? `${command}/${rule}` : command);
  const results = findings.map((found) => ({
    ruleId: ruleOf(found),
    level: found.severity,
    message: { text: describe(found) },
    locations: [
      {
        physicalLocation: { artifactLocation: { uri: uriOf(found.file) }, region: { startLine: found.line } },
      },
    ],
  }));
  const rules = [...new Set(findings.map(ruleOf))].map((id) => ({ id }));
  const run = {
    tool: { driver: { name: "crdkit", version, rules } },
    invocations: [{ executionSuccessful: completed }],
    results,
  };
  const $schema = "https://json.schemastore.org/sarif-2.1.0.json";
  return JSON.stringify({ $schema, version: "2.1.0", runs: [run] }, undefined, 2);
}

/** GitHub refuses a whole upload for one URI with a scheme other than `file`, so a URL is written as a name. */
function uriOf(file: string): string {
  const path = inRepository(file).replace(/\p{Cs}/gu, "\uFFFD");
  if (isAbsolute(path)) return pathToFileURL(path).href;
  return isUrl(path) ? encodeURIComponent(path) : path.split("/").map(encodeURIComponent).join("/");
}

/** A test for each finding, which fails if the finding fails the command. With none, one test that passes. */
function junit(report: Report, { command, fails, completed }: Run): string {
  const { findings, accepted = [] } = report;
  // Viewers show only one of several tests that have the same name.
  const seen = new Map<string, number>();
  const testCase = (found: Finding, body: string): string => {
    const [file, subject] = [inRepository(found.file), subjectOf(found).join(": ") || found.message];
    const turn = (seen.get(`${file} ${subject}`) ?? 0) + 1;
    seen.set(`${file} ${subject}`, turn);
    const name = turn > 1 ? `${subject} (${turn})` : subject;
    return element("testcase", { name, classname: file, file, line: found.line }, body);
  };
  const outcome = (found: Finding): string =>
    fails(found)
      ? element(
          completed ? "failure" : "error",
          { message: describe(found), type: found.severity },
          xml(textLine(found)),
        )
      : element("system-out", {}, xml(textLine(found)));
  const cases = [
    ...findings.map((found) => testCase(found, outcome(found))),
    ...accepted.map((found) => testCase(found, element("skipped", { message: "accepted by the baseline" }))),
  ];
  if (cases.length === 0) cases.push(element("testcase", { name: report.summary, classname: command }));

  const failed = findings.filter(fails).length;
  const counts = { tests: cases.length, failures: completed ? failed : 0, errors: completed ? 0 : failed };
  const body = `${cases.map((text) => `\n    ${text}`).join("")}\n  `;
  const suite = element(
    "testsuite",
    { name: `crdkit ${command}`, ...counts, skipped: accepted.length },
    body,
  );
  return `<?xml version="1.0" encoding="UTF-8"?>\n${element("testsuites", { name: "crdkit", ...counts }, `\n  ${suite}\n`)}`;
}

function element(name: string, attributes: Readonly<Record<string, string | number>>, body = ""): string {
  const written = Object.entries(attributes).map(([key, value]) => ` ${key}="${xml(String(value))}"`);
  return `<${name}${written.join("")}${body ? `>${body}</${name}>` : "/>"}`;
}

const entities: Readonly<Record<string, string>> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };

/** XML has no way at all to write a control character, half of a surrogate pair, U+FFFE or U+FFFF. */
function xml(text: string): string {
  return oneLine(text).replace(/[&<>"\p{Cs}\uFFFE\uFFFF]/gu, (char) => entities[char] ?? "\uFFFD");
}
