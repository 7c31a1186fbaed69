import { readFileSync, writeFileSync } from "node:fs";

/** The command, in a project that has installed it. */
export const crdkit = "node_modules/.bin/crdkit";

export const generatorPackages =
  /node_modules\/(crdkit\/dist\/(codegen|cli)|@?ts-morph|openapi-typescript|prettier|typescript|commander|tsx|esbuild)\//;

export function edit(file: string, before: string, after: string) {
  const text = readFileSync(file, "utf8");
  if (!text.includes(before)) throw new Error(`${file} does not hold ${before}`);
  writeFileSync(file, text.replace(before, after));
}

/** What only writing a CRD needs. */
export const authoringCode = /crdkit\/dist\/src\/(define|crd\/(install|cel))/;
