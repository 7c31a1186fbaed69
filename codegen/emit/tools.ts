import { createRequire } from "node:module";
import type * as OpenApiTypeScript from "openapi-typescript";
import type * as TsMorph from "ts-morph";

// Both tools carry a compiler of 9 MB, which `import` would scan for export names before running it.
const require = createRequire(import.meta.url);

export const { astToString, transformSchemaObject } =
  require("openapi-typescript") as typeof OpenApiTypeScript;
export const { Project, StructureKind } = require("ts-morph") as typeof TsMorph;
