import { accessSync, constants, existsSync } from "node:fs";
import { lstat, mkdir, rm, symlink } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, delimiter, join, resolve } from "node:path";
import { tetheredDirectory } from "../tether.js";

/** Where the programs installed as `name` are, or would be. */
export function cachePath(name: string, env: NodeJS.ProcessEnv): string {
  const root = env.CRDKIT_CACHE_DIR || join(env.XDG_CACHE_HOME || join(homedir(), ".cache"), "crdkit");
  return resolve(root, `${name}-${process.platform}-${process.arch}`);
}

/**
 * Runs `install` on an empty folder unless `path` exists, and then makes `path` a link to that folder.
 * Making a link is atomic, so nobody sees half an install, and there is no lock to go stale. Of several that
 * install at once, the first to finish wins. A link, not a rename, because conda's folders cannot be moved.
 */
export async function installOnce(path: string, install: (folder: string) => Promise<void>): Promise<void> {
  if (existsSync(path)) return;
  await mkdir(join(path, ".."), { recursive: true });
  const leadsNowhere = (await lstat(path).catch(() => undefined)) !== undefined && !existsSync(path);
  if (leadsNowhere) await rm(path, { force: true });

  const folder = await tetheredDirectory(`${path}.`);
  try {
    await install(folder.path);
    await symlink(basename(folder.path), path);
    await folder.keep();
  } catch (error) {
    await folder.remove();
    if (!existsSync(path)) throw error;
  }
}

/** The first executable file of this name in the folders of `searchPath`. */
export function findProgram(name: string, searchPath: string | undefined): string | undefined {
  const folders = searchPath?.split(delimiter).filter(Boolean) ?? [];
  return folders.map((folder) => resolve(folder, name)).find(isExecutable);
}

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
