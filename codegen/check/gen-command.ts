import { defaultOut } from "../output/generate.js";
import type { Supplier } from "../output/suppliers.js";
import { shellWord } from "../words.js";

export function genCommand(out: string, ...flags: readonly string[]): string {
  return ["crdkit", "gen", ...flags, ...(out === defaultOut ? [] : ["--out", out])].map(shellWord).join(" ");
}

/** The command that makes a file again. A source that `gen` does not read by itself has to be named. */
export function regenerateCommand(out: string, supplier: Supplier | undefined, cache = true): string {
  const flags = cache ? [] : ["--no-cache"];
  if (supplier?.entry.type === "cluster") flags.push("--from-cluster", supplier.name);
  if (supplier?.entry.type === "stream") flags.push("--crd", "-");
  return genCommand(out, ...flags);
}
