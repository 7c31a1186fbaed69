import { readFileSync } from "node:fs";
import { isRecord } from "../../src/base/json.js";
import type { Operator } from "../../src/index.js";
import { InputError, reasonOf } from "../input-error.js";
import { loadModule } from "./module.js";

const mend = "end it with `export default new Operator({ … })`, and start the operator with `crdkit run`";

/** The `Operator` that a file default-exports. */
export async function loadOperator(file: string): Promise<Operator> {
  // A file without a default export most likely starts its operator, which loading it must not do.
  if (!/\bexport\s+default\b|\bdefault\s*[,}]/.test(readSourceText(file))) {
    throw new InputError({ file }, `has no default export; ${mend}`);
  }
  const { default: operator } = await loadModule(file);
  if (isRecord(operator) && "~definition" in operator) return operator as unknown as Operator;
  throw new InputError({ file }, `has a default export that is not an Operator; ${mend}`);
}

function readSourceText(file: string): string {
  try {
    return readFileSync(file, "utf8");
  } catch (error) {
    throw new InputError({ file }, `cannot be read: ${reasonOf(error)}`);
  }
}
