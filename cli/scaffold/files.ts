import { format } from "prettier";
import { exportName, kindFile } from "../../codegen/model/layout.js";
import { packageJson } from "../../codegen/own-package.js";
import { filledTemplates } from "../templates.js";
import type { Dependency } from "./dependency.js";
import type { Subject } from "./subject.js";

interface Project {
  readonly packageName: string;
  readonly name: string;
  readonly subject: Subject;
  readonly dependency: Dependency;
}

/** Helm's limit on the name of a release. */
const longestRelease = 53;

/** All files of a new project but the generated ones, by path. */
export async function projectFiles(project: Project): Promise<Map<string, string | Uint8Array>> {
  const { packageName, name, subject, dependency } = project;
  const exported = exportName(subject.kind);
  const local = exported === "Operator" ? "OperatorResource" : exported;
  // What comes from the user has been checked to be names, so they are safe in code, YAML and shell alike.
  const values: Readonly<Record<string, string>> = {
    PACKAGE: packageName,
    RELEASE: packageName.slice(0, longestRelease).replace(/-$/, ""),
    ADVICE: subject.module
      ? "The chart installs and upgrades the CRDs, and leaves them in place when it is uninstalled."
      : "The cluster needs the CRDs in `crds/`. If it has none yet, run `kubectl apply --server-side -f crds/`.",
    SOURCE: subject.module ?? "crds/",
    NAME: name,
    KIND: subject.kind,
    IMPORT: local === exported ? exported : `${exported} as ${local}`,
    CLASS: local,
    MODULE: kindFile(subject).replace(/\.ts$/, ".js"),
  };
  const files = new Map<string, string | Uint8Array>(subject.files);
  for (const [path, text] of ["common", subject.template].flatMap((name) => filledTemplates(name, values))) {
    files.set(path, /\.(ts|md)$/.test(path) ? await format(text, { filepath: path }) : text);
  }
  if (dependency.tarball) files.set(dependency.spec.slice("file:".length), dependency.tarball);
  return files.set("package.json", `${JSON.stringify(projectPackage(project), null, 2)}\n`);
}

function projectPackage({ packageName, subject, dependency }: Project): object {
  const fromModule = subject.module ? ` --crd-module ${subject.module}` : "";
  // Someone else's CRDs are installed and upgraded by their owner.
  const withCrds = subject.module ? " --crd crds" : "";
  const tools = ["@types/node", "esbuild", "tsx", "typescript", ...(subject.module ? ["zod"] : [])];
  const tested = { ...packageJson.dependencies, ...packageJson.devDependencies };
  return {
    name: packageName,
    private: true,
    type: "module",
    engines: packageJson.engines,
    scripts: {
      gen: `crdkit gen${fromModule}`,
      check: `crdkit check${fromModule}`,
      typecheck: "tsc",
      test: "tsx --test test/*.test.ts",
      dev: `crdkit dev src/operator.ts --rbac${fromModule}`,
      start: "crdkit run src/operator.ts",
      build: "node build.js",
      chart: `npm run gen && crdkit manifests src/operator.ts${withCrds} --format helm --out chart`,
    },
    dependencies: { crdkit: dependency.spec },
    devDependencies: Object.fromEntries(tools.map((name) => [name, tested[name]])),
  };
}
