import { lstatSync, mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { defaultOut, generate } from "../../codegen/output/generate.js";
import { lockFileName } from "../../src/base/files.js";
import { InputError, reasonOf, type Notify } from "../../src/base/input-error.js";
import { longestName } from "../../src/operator/definition.js";
import { dnsSubdomain } from "../../src/schema/metadata/names.js";
import { findDependency } from "./dependency.js";
import { projectFiles } from "./files.js";
import { adoptedSubject, sampleSubject } from "./subject.js";

export interface InitOptions {
  /** The operator's DNS name, and the group of the sample CRD. Default: `<folder>.example.com`. */
  readonly name?: string | undefined;
  /** Someone else's CRDs, as for `generate`; they are copied into `crds/`. Default: a sample, in `api.ts`. */
  readonly crds?: readonly string[] | undefined;
  /** Takes only these kinds from `crds`, and handles the first. Default: all. */
  readonly only?: readonly string[] | undefined;
  /** Where npm gets crdkit, as package.json would say it. Default: where this crdkit came from. */
  readonly crdkit?: string | undefined;
  /** Gets remarks that do not stop the run. Default: they are dropped. */
  readonly onNotice?: Notify | undefined;
}

export interface InitResult {
  /** The operator's name. */
  readonly name: string;
  /** The kind that it handles. */
  readonly kind: string;
}

/** `crdkit init`: writes a working project, generated code included. It overwrites nothing and installs nothing. */
export async function init(dir: string, options: InitOptions = {}): Promise<InitResult> {
  const { crds = [], only = [], onNotice } = options;
  const packageName = slug(basename(resolve(dir))) || "operator";
  const { name = `${packageName}.example.com` } = options;
  if (!dnsSubdomain.test(name) || !name.includes(".") || name.length > longestName) {
    const reason = `must be a lower-case DNS name with a dot, of at most ${longestName} characters`;
    throw new InputError({ file: "--name" }, `${reason}, such as greeter.example.com`);
  }
  if (only.length > 0 && crds.length === 0) {
    throw new InputError({ file: "--only" }, "picks kinds from --crd; name a source as well");
  }

  const subject = crds.length > 0 ? await adoptedSubject(crds, only, onNotice) : sampleSubject(name);
  const dependency = options.crdkit ? { spec: options.crdkit } : await findDependency(onNotice);
  const files = await projectFiles({ packageName, name, subject, dependency });
  try {
    refuseToOverwrite(dir, [...files.keys(), join(defaultOut, lockFileName)]);
    for (const [path, content] of files) {
      mkdirSync(dirname(join(dir, path)), { recursive: true });
      writeFileSync(join(dir, path), content, { flag: "wx" });
    }
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new InputError({ file: dir }, `cannot be written: ${reasonOf(error)}`);
  }
  await generate({ out: join(dir, defaultOut), crds: [join(dir, subject.source)] });
  return { name, kind: subject.kind };
}

function refuseToOverwrite(dir: string, paths: readonly string[]): void {
  const taken = paths.filter((path) => lstatSync(join(dir, path), { throwIfNoEntry: false }));
  if (taken.length === 0) return;
  throw new InputError(
    { file: dir },
    `already has ${taken.join(", ")}; nothing was written, so pick another folder`,
  );
}

function slug(text: string): string {
  const words = text.toLowerCase().match(/[a-z\d]+/g) ?? [];
  return words.join("-").slice(0, 63).replace(/-$/, "");
}
