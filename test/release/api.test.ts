// `npm run api -- --check` holds api/ to the code, and these tests hold api/ to the release.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { commandBreaks } from "./api/commands.js";
import { directionsIn } from "./api/directions.js";
import { readReport } from "./api/report.js";
import { typeBreaks } from "./api/types.js";

const entryPoints = ["crdkit", "codegen", "generated-v1", "testing"];
const released = (file: string) => readFileSync(`test/release/fixtures/0.1/api/${file}`, "utf8");
const directionsOf = directionsIn(entryPoints.map((name) => readReport(released(`${name}.api.md`))));

function breaks(file: string, current: string): string[] {
  if (file === "commands.txt") return commandBreaks(released(file), current);
  return typeBreaks(readReport(released(file)), readReport(current), directionsOf);
}

test.each([...entryPoints.map((name) => `${name}.api.md`), "commands.txt"])(
  "api/%s offers all that 0.1 did",
  (file) => expect(breaks(file, readFileSync(`api/${file}`, "utf8"))).toEqual([]),
);

type Edit = [from: string | RegExp, to: string];

/** Judges the released report with these edits. */
function breaksAfter(file: string, ...edits: Edit[]): string[] {
  let text = released(file);
  for (const [from, to] of edits) {
    expect(text).toMatch(from);
    text = text.replace(from, to);
  }
  return breaks(file, text);
}

describe("the comparison", () => {
  test("passes new exports, members, options and overloads, wider parameters and narrower results", () => {
    expect(
      breaksAfter(
        "crdkit.api.md",
        ["export class Operator {", "export function ready(): boolean;\n$&\n explain(): string;"],
        ["export interface ClientOptions {", "$&\n readonly proxy?: string;"],
        ["interface HookContext {", "$&\n readonly signal: AbortSignal;"],
        [
          "trigger(kind: Kind, ref: Ref): void;",
          "trigger(kind: Kind, ref: Ref | string, why?: string): void;",
        ],
        ["close(): Promise<void>;", "$&\n close(force: boolean): Promise<void>;"],
        ['Owns, "owns">) => Promise', 'Owns, "owns">, options?: { once?: boolean }) => Promise'],
        ['"none" | "leader"', '"none" | "zoned" | "leader"'],
        ["readonly delay: number | undefined;", "readonly delay: number;"],
        [/\bDeleteOptions\b/g, "RemovalOptions"],
      ),
    ).toEqual([]);
  });

  test("passes a richer context for handlers, and more ways to define them", () => {
    expect(
      breaksAfter(
        "generated-v1.api.md",
        ["interface Scope {", "interface More { readonly cause: string }\n$&"],
        ["interface Scope {", "interface RunContext<R, O, D> extends Context<R, O, D>, More {}\n$&"],
        ['} : Context<T["object"]', '} & More : RunContext<T["object"]'],
        [/(type HandlerFactory<.*?Reads extends Kind = never)/, "$1, Far extends Kind = never"],
        ["Named<Into>, fn:", "Named<Into> & { readonly far?: readonly Far[] }, fn:"],
        ["readonly prune?: boolean;", 'readonly prune?: boolean | "always";'],
        ["readonly every: Duration;", "readonly every?: Duration; readonly cron?: string;"],
        ["readonly owns?: readonly Owns[];", "$& readonly ownsElsewhere?: readonly Owns[];"],
        ["where(scope: Scope): ResourceClass<T>;", "$& optional(): ResourceClass<T>;"],
        ["readonly upToDate?: (context: C & {", "$& readonly changed: boolean;"],
      ),
    ).toEqual([]);
  });

  test("passes new commands, flags, choices and optional arguments", () => {
    expect(
      breaksAfter(
        "commands.txt",
        ["Usage: crdkit run [options] <file>", "Usage: crdkit plan [options] <file>\n\n$& [kind...]"],
        ["  --dry-run ", "  --wait <time>  how long\n$&"],
        ['"text", "json"', '"text", "sarif", "json"'],
      ),
    ).toEqual([]);
  });

  // prettier-ignore
  test.each<[string, string, ...Edit]>([
    ["crdkit", "Ref is no longer exported", "export interface Ref ", "interface Ref "],
    ["codegen", "Report is no longer exported", "export { Report_2 as Report }", ""],
    ["crdkit", "Operator.run is gone", "run(): Promise<void>;", ""],
    ["crdkit", "OperatorOptions.concurrency is gone", "readonly concurrency?: number | undefined;", ""],
    ["generated-v1", "CommonOptions.backoff.max is gone", "readonly max?: Duration;", ""],
    ["crdkit", "Client.get(options) is gone", "ref: ObjectRef, options?: CallOptions): Promise<Read", "ref: ObjectRef): Promise<Read"],
    ["crdkit", "OperatorOptions.region refuses what it accepted", "readonly handlers:", "readonly region: string; $&"],
    ["crdkit", "ClientOptions.fieldManager refuses what it accepted", /(ClientOptions {\s+readonly fieldManager)\?/, "$1"],
    ["crdkit", "Operator.stop cannot be used as it was", "stop():", "stop(reason: string):"],
    ["crdkit", "Client.new Client cannot be used as it was", "options?: ClientOptions", "options: ClientOptions"],
    ["testing", "startControlPlane cannot be used as it was", "options?: ControlPlaneOptions", "options: ControlPlaneOptions"],
    ["crdkit", "Client.removeFinalizer cannot be used as it was", "finalizer: string", "finalizer: `${string}/${string}`"],
    ["crdkit", "Duration refuses what it accepted", "Duration = number | ", "Duration = "],
    ["crdkit", "Operator.active cannot be used as it was", "active(): boolean", "active(): boolean | undefined"],
    ["crdkit", "Client.list cannot be used as it was", "Promise<Read<T>[]>", "Promise<Read<T>[] | undefined>"],
    ["crdkit", "HandlerType cannot be used as it was", '"onCreate" | ', '"onCreate" | "reportReady" | '],
    ["crdkit", "Tools.cause refuses what it accepted", "readonly attempt: number;", "$& readonly cause: string;"],
    ["crdkit", "Generic type 'Index<Resource, Key>' requires 2 type argument(s).", "Index<Resource = KubernetesObject> {", "Index<Resource, Key> {"],
    ["generated-v1", "ErrorDetails.final cannot be used as it was", "readonly final: boolean", "readonly final?: boolean"],
    ["generated-v1", "ContextOf cannot be used as it was", /: Context<T\["object"\], /, ": Tools<"],
    ["generated-v1", "HandlerFactory cannot be used as it was", "Named<Into>, fn:", "Named<Into> & { owner: string }, fn:"],
  ])("finds in %s that %s", (entryPoint, line, from, to) => {
    expect(breaksAfter(`${entryPoint}.api.md`, [from, to])).toContain(line);
  });

  test.each<[string, ...Edit]>([
    ["crdkit release: is gone", "Usage: crdkit release", "Usage: crdkit uninstall"],
    ["crdkit gen: --watch is gone", "--watch ", "--follow "],
    ["crdkit manifests: -n is gone", "-n, --namespace", "--namespace"],
    ["crdkit dev: the value of --rbac has changed", "--rbac  ", "--rbac <role>  "],
    ["crdkit gen: the value of --crd has changed", "--crd <source...>", "--crd <source>"],
    ["crdkit check: --format has fewer choices", ', "github"', ""],
    ["crdkit run: argument 2 has changed", "Usage: crdkit run [options] <file>", "$& <kind>"],
  ])("finds %s", (line, from, to) => {
    expect(breaksAfter("commands.txt", [from, to])).toEqual([line]);
  });
});
