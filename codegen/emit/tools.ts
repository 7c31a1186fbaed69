import { createRequire } from "node:module";
import type * as OpenApiTypeScript from "openapi-typescript";
import type * as TsMorph from "ts-morph";

// Both tools carry a compiler of 9 MB. `import` would scan it for export names before running it, and
// openapi-typescript's main entry would load a linter for whole API documents as well.
const require = createRequire(import.meta.url);

type Tool = typeof OpenApiTypeScript;

export const { transformSchemaObjectWithComposition: transformSchema } =
  require("openapi-typescript/dist/transform/schema-object.cjs") as Pick<
    Tool,
    "transformSchemaObjectWithComposition"
  >;
export const { astToString } = require("openapi-typescript/dist/lib/ts.cjs") as Pick<Tool, "astToString">;
export const { Project, StructureKind } = require("ts-morph") as typeof TsMorph;
