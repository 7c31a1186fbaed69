import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const repository = fileURLToPath(new URL("../..", import.meta.url));

/** A git-ignored project in which `crdkit` is the built package. Its dependencies are the repository's. */
export const workspace = join(repository, ".scratch", "bench");

const builtPackage = join(workspace, "node_modules", "crdkit");

/** The built `crdkit` command. */
export const crdkitCommand = join(builtPackage, "dist", "cli", "main.js");

/** Builds what `npm run build` does, into the workspace. */
export function buildPackage(): void {
  const dist = join(builtPackage, "dist");
  rmSync(dist, { recursive: true, force: true });
  mkdirSync(dist, { recursive: true });
  writeFileSync(join(workspace, "package.json"), '{ "private": true, "type": "module" }\n');
  cpSync(join(repository, "package.json"), join(builtPackage, "package.json"));
  const tsc = join(repository, "node_modules", "typescript", "bin", "tsc");
  execFileSync(process.execPath, [tsc, "-p", "tsconfig.build.json", "--outDir", dist], {
    cwd: repository,
    stdio: ["ignore", 2, 2],
  });
}

/** Installs exact versions, such as `name@1.2.3`, into a folder of their own, once. Returns that folder. */
export function installPeer(...packages: readonly string[]): string {
  const folder = join(workspace, "peers", packages.join("+").replaceAll("/", "-"));
  if (existsSync(join(folder, "package-lock.json"))) return folder;
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), '{ "private": true, "type": "module" }\n');
  const flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error", "--prefix", folder];
  execFileSync("npm", ["install", ...flags, ...packages], { cwd: folder, stdio: ["ignore", 2, 2] });
  return folder;
}
