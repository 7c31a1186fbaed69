import type { KindDefinition } from "../../src/crd/crd.js";
import { modelKind } from "../model/kind-model.js";
import { generatedNotice } from "../model/layout.js";
import { Bulk } from "./bulk.js";
import { writeClasses } from "./classes.js";
import { declareTypes } from "./declarations.js";
import { writeDescriptor } from "./descriptor.js";
import type { MemberCache } from "./member-cache.js";
import { TypeWriter, type Alias } from "./types.js";

export { MemberCache } from "./member-cache.js";

/**
 * The whole file for one version of one kind. `format` is prettier, as the project has it set up.
 * A `cache` that is shared among files makes them faster.
 */
export async function emitKind(
  definition: KindDefinition,
  format: (source: string) => Promise<string>,
  cache?: MemberCache,
): Promise<string> {
  const model = modelKind(definition);
  const bulk = new Bulk();
  const types = new TypeWriter(model);
  const aliases = types.aliases();
  const finished = (await cache?.assemble(aliases, format)) ?? new Map<Alias, string>();
  const constants = writeDescriptor(definition, bulk);
  const classes = writeClasses({ definition, model, types, bulk });

  const statements = [
    generatedNotice,
    importStatement(classes, constants.length > 1, definition.namespaced),
    ...declareTypes(aliases, finished, bulk),
    ...constants,
    classes,
  ];
  return bulk.fill(await format(statements.join("\n\n")));
}

/** Imports only what is used, so that the file also passes `noUnusedLocals`. */
function importStatement(classes: string, sharesSchemas: boolean, namespaced: boolean): string {
  const names = [
    ...["ConditionsBuilder", "Resource", "StatusBuilder"].filter((name) =>
      classes.includes(`extends ${name}<`),
    ),
    ...(namespaced ? [] : ["type ClusterMeta"]),
    "type Descriptor",
    ...(classes.includes(": Exact<") ? ["type Exact", "type FieldValue"] : []),
    "type ObjectMeta",
    ...(sharesSchemas ? ["type Schema"] : []),
  ];
  return `import { ${names.join(", ")} } from "crdkit/generated-v1";`;
}
