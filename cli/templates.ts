import { readdirSync, readFileSync, statSync } from "node:fs";
import { join, sep } from "node:path";
import { packageRoot } from "../codegen/own-package.js";

/**
 * The files of a folder in templates/, with each `__KEY__` in their paths and texts replaced. `dot-name` becomes
 * `.name`, which npm would treat specially or leave out of the package.
 */
export function filledTemplates(
  name: string,
  values: Readonly<Record<string, string>>,
): [path: string, text: string][] {
  const folder = join(packageRoot, "templates", name);
  const filled = (template: string): string =>
    template.replace(/__([A-Z]+(?:_[A-Z]+)*)__/g, (placeholder, key: string) => values[key] ?? placeholder);
  return readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((path) => statSync(join(folder, path)).isFile())
    .map((path) => [
      filled(path.replaceAll(sep, "/").replace(/^dot-/, ".")),
      filled(readFileSync(join(folder, path), "utf8")),
    ]);
}
