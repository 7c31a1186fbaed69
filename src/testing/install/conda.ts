import { basename, join } from "node:path";
import { startTethered } from "../tether.js";
import { cachePath, findProgram, installOnce } from "./cache.js";

/** The folder that holds the programs of the conda environment `name`, once it is installed. */
export function condaPrograms(name: string, env: NodeJS.ProcessEnv): string {
  return join(cachePath(name, env), "env", "bin");
}

/** Installs conda-forge packages into the user's cache as `name`, once, and returns the folder of their programs. */
export async function installFromConda(
  name: string,
  packages: readonly string[],
  env: NodeJS.ProcessEnv = process.env,
): Promise<string> {
  await installOnce(cachePath(name, env), async (folder) => {
    const installer = ["micromamba", "mamba", "conda"]
      .map((tool) => findProgram(tool, env.PATH))
      .find(Boolean);
    if (installer === undefined) throw new Error("none of micromamba, mamba and conda is on PATH");

    process.stderr.write(`crdkit: installing ${packages.join(", ")} from conda-forge (first time only)\n`);
    const options = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge"];
    const command = [installer, "create", ...options, "--prefix", join(folder, "env"), ...packages];
    const run = startTethered(command, join(folder, "install.log"), env);
    if ((await run.exited()) !== 0) throw new Error(`${basename(installer)} failed:\n${run.output()}`);
  });
  return condaPrograms(name, env);
}
