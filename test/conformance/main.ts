import { parseArgs } from "node:util";
import { readCrds } from "../../codegen/read/crds.js";
import { InputError } from "../../src/base/input-error.js";
import type { Client } from "../../src/client/client.js";
import { startControlPlane } from "../../src/testing/control-plane/control-plane.js";
import { checkBuiltIns } from "./built-in.js";
import { checkCommands } from "./commands.js";
import { checkInstallability } from "./installable.js";
import { Judge } from "./server.js";
import { checkValidation } from "./validation.js";

const usage = `Usage: npm run conformance -- DIR [--seed TEXT] [--values COUNT] [--only code|validation|installability|built-in]

Generates and compiles code for the CRDs under DIR, validates the samples there, and compares
the validator with a local API server on COUNT values (default 6000). --only installability compares
the check of CRDs with the server instead, on those CRDs and COUNT mutations of them. --only built-in
does the same for crdkit validate and the built-in objects under DIR.`;

const parts = [undefined, "code", "validation", "installability", "built-in"];

async function conforms(args: string[]): Promise<boolean> {
  const { values: options, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      seed: { type: "string", default: "1" },
      values: { type: "string", default: "6000" },
      only: { type: "string" },
    },
  });
  const [dir, ...extra] = positionals;
  const count = Number(options.values);
  if (!dir || extra.length > 0 || !(count > 0) || !parts.includes(options.only)) {
    console.error(usage);
    process.exit(2);
  }

  if (options.only === "built-in")
    return withServer(options.seed, (client) => checkBuiltIns(new Judge(client), dir, count, options.seed));
  if (options.only === "installability") {
    const crds = (await readCrds([dir])).map(({ document }) => document.value as object);
    return withServer(options.seed, (client) => checkInstallability(client, crds, count, options.seed));
  }

  // Imported late, since the compiler is large and half of the run does without it.
  const compiles =
    options.only === "validation" || (await (await import("./compile.js")).checkGeneratedCode(dir));
  if (options.only === "code") return compiles;
  const commandsPass = await checkCommands(dir);

  const validates = await withServer(options.seed, (client) =>
    checkValidation(new Judge(client), dir, count, options.seed),
  );
  return validates && compiles && commandsPass;
}

async function withServer(seed: string, run: (client: Client) => Promise<boolean>): Promise<boolean> {
  const plane = await startControlPlane();
  try {
    console.log(`Kubernetes ${plane.version}, seed ${seed}`);
    return await run(plane.client);
  } finally {
    await plane.stop();
  }
}

try {
  process.exitCode = (await conforms(process.argv.slice(2))) ? 0 : 1;
} catch (error) {
  console.error(error instanceof InputError ? error.message : error);
  process.exitCode = 2;
}
