// Writes the public API of the built package to api/: each entry point's types, and the commands' help.
// With --check it only compares, so that no change to the API goes in unseen.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Extractor, ExtractorConfig, ExtractorLogLevel } from "@microsoft/api-extractor";

const root = join(import.meta.dirname, "..");
const entryPoints = {
  crdkit: "dist/src/index.d.ts",
  codegen: "dist/cli/index.d.ts",
  crd: "dist/src/define/index.d.ts",
  "generated-v1": "dist/src/generated-v1.d.ts",
  testing: "dist/src/testing/index.d.ts",
};

function typesReport(name: string, entryPoint: string): string {
  const folder = mkdtempSync(join(tmpdir(), "crdkit-api-"));
  const quiet = { default: { logLevel: ExtractorLogLevel.None, addToApiReportFile: false } };
  const config = ExtractorConfig.prepare({
    configObjectFullPath: undefined,
    packageJsonFullPath: join(root, "package.json"),
    configObject: {
      projectFolder: root,
      mainEntryPointFilePath: join(root, entryPoint),
      newlineKind: "lf",
      compiler: {
        overrideTsconfig: {
          files: [entryPoint],
          compilerOptions: { module: "NodeNext", strict: true, types: ["node"], skipLibCheck: true },
        },
      },
      // A type that an export refers to is part of the API, whether or not it can be imported.
      apiReport: {
        enabled: true,
        includeForgottenExports: true,
        reportFileName: name,
        reportFolder: folder,
        reportTempFolder: folder,
      },
      messages: { extractorMessageReporting: quiet, tsdocMessageReporting: quiet },
    },
  });
  try {
    Extractor.invoke(config, { localBuild: true });
    return readFileSync(join(folder, `${name}.api.md`), "utf8");
  } finally {
    rmSync(folder, { recursive: true });
  }
}

function commandsReport(): string {
  const help = (...command: string[]): string =>
    execFileSync(process.execPath, [join(root, "dist/cli/main.js"), ...command, "--help"]).toString();
  const overview = help();
  const names = overview.split("Commands:")[1]!.match(/(?<=^ {2})(?!help)[a-z]+(?= \[| <)/gm) ?? [];
  return [overview, ...names.map((name) => help(name))].join("\n");
}

const reports = new Map([
  ...Object.entries(entryPoints).map(([name, path]) => [`${name}.api.md`, typesReport(name, path)] as const),
  ["commands.txt", commandsReport()],
]);

const folder = join(root, "api");
mkdirSync(folder, { recursive: true });
for (const [file, text] of reports) {
  if (!process.argv.includes("--check")) writeFileSync(join(folder, file), text);
  else if (!readdirSync(folder).includes(file) || readFileSync(join(folder, file), "utf8") !== text) {
    console.error(
      `api/${file} is not current. If the change is meant, and breaks nobody, run \`npm run api\`.`,
    );
    process.exitCode = 1;
  }
}
