import { exec } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { packageJson, packageRoot } from "../../codegen/own-package.js";
import { InputError, reasonOf, type Notify } from "../../src/base/input-error.js";
import { valueAt } from "../../src/base/json.js";

/** How a new project gets crdkit. */
export interface Dependency {
  /** The value in package.json. */
  readonly spec: string;
  /** Goes where a `file:` spec says. */
  readonly tarball?: Uint8Array;
}

const tarballName = `crdkit-${packageJson.version}.tgz`;

/**
 * The source that this crdkit was installed from. A tarball or a folder on this machine is copied into the
 * project, since neither CI nor an image build could reach it where it is.
 */
export async function findDependency(notify?: Notify, root = packageRoot): Promise<Dependency> {
  const source = installedFrom(root);
  if (source?.startsWith("git+file:")) {
    notify?.(
      { file: source },
      "exists only on this machine; for CI and the image, pass another with --crdkit",
    );
  }
  if (source && /^(git\+\w+|git|github|https?):/.test(source)) return { spec: withoutPassword(source) };

  const local = source?.startsWith("file:") && resolve(root, "../..", source.slice("file:".length));
  const tarball =
    local && /\.(tgz|tar\.gz)$/.test(local) && existsSync(local) ? readFileSync(local) : await pack(root);
  return { spec: `file:vendor/${tarballName}`, tarball };
}

/** npm records it beside what it installs, for npx too. */
function installedFrom(root: string): string | undefined {
  const record = join(dirname(root), ".package-lock.json");
  if (!existsSync(record)) return undefined;
  const path = ["packages", `node_modules/${basename(root)}`, "resolved"];
  const resolved = valueAt(JSON.parse(readFileSync(record, "utf8")), path);
  return typeof resolved === "string" ? resolved : undefined;
}

/** package.json gets committed. */
function withoutPassword(source: string): string {
  return source.replace(/^((?:git\+)?https?:\/\/)[^/]*@/, "$1");
}

/** Packs a copy without scripts, because an installed package has nothing for `prepare` to build from. */
async function pack(root: string): Promise<Uint8Array> {
  const run = promisify(exec);
  const copy = mkdtempSync(join(tmpdir(), "crdkit-pack-"));
  try {
    if (root === packageRoot && import.meta.url.endsWith(".ts")) await run("npm run build", { cwd: root });
    for (const path of [...packageJson.files, "LICENSE"]) {
      cpSync(join(root, path), join(copy, path), { recursive: true });
    }
    writeFileSync(
      join(copy, "package.json"),
      JSON.stringify({ ...packageJson, scripts: undefined }, null, 2),
    );
    await run("npm pack --loglevel error --pack-destination .", { cwd: copy });
    return readFileSync(join(copy, tarballName));
  } catch (error) {
    throw new InputError({ file: root }, `cannot be packed; name a source with --crdkit: ${reasonOf(error)}`);
  } finally {
    rmSync(copy, { recursive: true, force: true });
  }
}
