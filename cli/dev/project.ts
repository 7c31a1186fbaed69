import { existsSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { glob } from "tinyglobby";
import { generate, type GenerateResult } from "../../codegen/output/generate.js";
import { kindKey, readLock } from "../../codegen/output/lock.js";
import { nameOf } from "../../codegen/output/suppliers.js";
import { moduleFollower, stateOf, withoutOwnOutput } from "../../codegen/output/watch.js";
import { readCrds } from "../../codegen/read/crds.js";
import type { Notify } from "../../src/base/input-error.js";
import type { Crd } from "../../src/crd/crd.js";

export interface ProjectOptions {
  readonly out: string;
  readonly crds: readonly string[];
  readonly crdModules: readonly string[];
  readonly writeCrds: string | undefined;
  readonly onNotice: Notify;
}

/** What `dev` follows on disk: the CRDs behind an output folder, and the code around an operator's file. */
export class Project {
  /** Named on the command line, and so not yet in the lock file. */
  private unrecorded: readonly string[];
  private stateOfModules: (() => string) | undefined;

  constructor(
    private readonly file: string,
    private readonly options: ProjectOptions,
  ) {
    this.unrecorded = options.crds;
  }

  /** Undefined if the operator uses built-in kinds alone. It reads no cluster, whatever the lock file lists. */
  async regenerate(): Promise<GenerateResult | undefined> {
    const { out, crdModules, writeCrds, onNotice } = this.options;
    if (this.unrecorded.length + crdModules.length === 0 && !readLock(out)) return undefined;
    const result = await generate({ out, crds: this.unrecorded, crdModules, writeCrds, onNotice });
    this.unrecorded = [];
    return result;
  }

  /** The CRDs that the generated classes came from, as far as they can be read again. */
  async crds(): Promise<Crd[]> {
    const { out, onNotice } = this.options;
    const crds = new Map<string, Crd>();
    for (const source of readLock(out)?.sources ?? []) {
      const name = nameOf(source, out);
      if (source.type === "path" || source.type === "url") {
        const isGenerated = ({ versions }: Crd): boolean =>
          versions.some(({ definition }) => kindKey(definition) in source.kinds);
        for (const crd of (await readCrds([name])).filter(isGenerated)) crds.set(crd.name, crd);
      } else if (Object.keys(source.kinds).some(mayBeCustom)) {
        onNotice({ file: name }, "has no CRD file to install; name one with --crd, or apply it yourself");
      }
    }
    return [...crds.values()];
  }

  /** A text that changes whenever a CRD's file does, or the code behind a module's. */
  async crdState(): Promise<string> {
    const { out, crdModules } = this.options;
    this.stateOfModules ??= await moduleFollower(crdModules);
    let recorded: string[] = [];
    try {
      const sources = readLock(out)?.sources ?? [];
      recorded = sources.filter(({ type }) => type === "path").map((source) => nameOf(source, out));
    } catch {
      // A damaged lock file is reported by `regenerate`.
    }
    const states = await Promise.all(
      withoutOwnOutput([...this.unrecorded, ...recorded], crdModules).map(stateOf),
    );
    return [this.stateOfModules(), ...[...new Set(states)].sort()].join();
  }

  /** A text that changes whenever the code of the operator's package does. */
  async codeState(): Promise<string> {
    const files = await glob(["**/*.{ts,mts,cts,js,mjs,cjs}", "{package,tsconfig}.json"], {
      cwd: packageFolder(this.file),
      ignore: ["**/node_modules/**", "dist/**", "**/*.test.*"],
      absolute: true,
    });
    return [resolve(this.file), ...files.sort()]
      .map((file) => `${file} ${statSync(file, { throwIfNoEntry: false })?.ctimeMs}`)
      .join();
  }
}

/** A CRD's group has a dot. */
function mayBeCustom(key: string): boolean {
  return key.includes(".");
}

function packageFolder(file: string): string {
  const start = dirname(resolve(file));
  for (let folder = start; folder !== dirname(folder); folder = dirname(folder)) {
    if (existsSync(join(folder, "package.json"))) return folder;
  }
  return start;
}
