import { own } from "../../base/json.js";
import { valuesSchema } from "../../schema/nodes.js";
import type { Schema } from "../../schema/schema.js";

/** What a path such as `.a['b.c']` leads to. Undefined if it is malformed, or if the schema has no such field. */
export function schemaAtFieldPath(root: Schema, path: string): Schema | undefined {
  let schema: Schema | undefined = root;
  let length = 0;
  for (const [step, plain, quoted] of path.matchAll(/\.([^.[\]]+)|\['((?:\\.|[^\\'])*)'\]/gy)) {
    if (!schema) return undefined;
    const anyKey: Schema | undefined =
      schema.additionalProperties === undefined ? undefined : (valuesSchema(schema) ?? {});
    const hasFields: boolean = Object.keys(schema.properties ?? {}).length > 0;
    schema = hasFields ? own(schema.properties, plain ?? quoted!.replace(/\\(.)/g, "$1")) : anyKey;
    length += step.length;
  }
  return length === path.length ? schema : undefined;
}
