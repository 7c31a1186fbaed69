import { parseArgs } from "node:util";
import { InputError } from "../../src/base/input-error.js";
import { startControlPlane } from "../../src/testing/control-plane/control-plane.js";
import { checkBuiltIns } from "./built-in.js";
import { checkCommands } from "./commands.js";
import { Judge } from "./server.js";
import { checkValidation } from "./validation.js";

const usage = `Usage: npm run conformance -- DIR [--seed TEXT] [--values COUNT] [--only code|validation|built-in]

Generates and compiles code for the CRDs under DIR, validates the samples there, and compares
the validator with a local API server on COUNT values (default 6000). With --only built-in, it compares
crdkit validate with the server on COUNT changed copies of the built-in objects under DIR.`;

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
  if (
    !dir ||
    extra.length > 0 ||
    !(count > 0) ||
    ![undefined, "code", "validation", "built-in"].includes(options.only)
  ) {
    console.error(usage);
    process.exit(2);
  }

  if (options.only === "built-in") {
    const plane = await startControlPlane();
    console.log(`Kubernetes ${plane.version}, seed ${options.seed}`);
    return checkBuiltIns(new Judge(plane.client), dir, count, options.seed).finally(() => plane.stop());
  }

  // Imported late, since the compiler is large and half of the run does without it.
  const compiles =
    options.only === "validation" || (await (await import("./compile.js")).checkGeneratedCode(dir));
  if (options.only === "code") return compiles;
  const commandsPass = await checkCommands(dir);

  const plane = await startControlPlane();
  try {
    console.log(`Kubernetes ${plane.version}, seed ${options.seed}`);
    return (
      (await checkValidation(new Judge(plane.client), dir, count, options.seed)) && compiles && commandsPass
    );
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
