import { existsSync } from "node:fs";
import { InputError } from "../../src/base/input-error.js";
import { isRecord, jsonEqual, valueAt } from "../../src/base/json.js";
import { installProblems } from "../../src/crd/installable.js";
import { formatPath } from "../../src/schema/problem.js";
import { loadModule } from "./module.js";

export interface ExportedCrd {
  /** `<plural>.<group>` */
  readonly name: string;
  readonly module: string;
  readonly manifest: object;
}

/** Runs some modules, and gives the CRDs that they export, alone or in lists. Each can be installed. */
export async function readCrdModules(modules: readonly string[]): Promise<ExportedCrd[]> {
  const crds = new Map<string, ExportedCrd>();
  for (const module of new Set(modules)) {
    for (const crd of await crdsOf(module)) {
      const earlier = crds.get(crd.name) ?? crd;
      if (!jsonEqual(earlier.manifest, crd.manifest)) {
        const where = earlier.module === module ? "twice" : `differently from ${earlier.module}`;
        throw new InputError(
          { file: module },
          `defines ${crd.name} ${where}; list a kind's versions in one defineCrd, under versions`,
        );
      }
      crds.set(crd.name, earlier);
    }
  }
  return [...crds.values()];
}

async function crdsOf(module: string): Promise<ExportedCrd[]> {
  const place = { file: module };
  if (!existsSync(module)) throw new InputError(place, "cannot be read: no such file or folder");
  if (!/\.[cm]?[jt]sx?$/.test(module))
    throw new InputError(place, "is not a TypeScript or JavaScript file; name CRDs in YAML with --crd");
  const crds = Object.entries(await loadModule(module)).flatMap(([exported, values]) =>
    [values]
      .flat()
      .filter(isCrd)
      .map((value) => {
        // It may have been changed since `defineCrd` checked it.
        const manifest = JSON.parse(JSON.stringify(value)) as object;
        const [problem] = installProblems(manifest);
        if (problem)
          throw new InputError(place, `${exported}: ${formatPath(problem.path)} ${problem.message}`);
        return { name: valueAt(manifest, ["metadata", "name"]) as string, module, manifest };
      }),
  );
  if (crds.length > 0) return crds;
  throw new InputError(place, "exports no CRD; write `export const widget = defineCrd({ … })`");
}

const isCrd = (value: unknown): boolean => isRecord(value) && value.kind === "CustomResourceDefinition";
