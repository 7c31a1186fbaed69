import { delimiter, join } from "node:path";
import { findProgram } from "../../src/testing/install/cache.js";
import { installFromConda } from "../../src/testing/install/conda.js";

/** A program from PATH or else from conda-forge. Undefined if it cannot be had, which in CI is an error. */
export async function programFrom(packages: string[], name: string): Promise<string | undefined> {
  const { KUBEBUILDER_ASSETS = "", PATH, CI } = process.env;
  try {
    return (
      findProgram(name, KUBEBUILDER_ASSETS + delimiter + PATH) ??
      join(await installFromConda(packages[0]!, packages), name)
    );
  } catch (error) {
    if (CI === "true") throw error;
    console.warn(`LEFT OUT: the tests that need ${name}. ${error}`);
    return undefined;
  }
}
