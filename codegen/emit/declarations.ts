import type { Bulk } from "./bulk.js";
import { objectSchema, printType, type ObjectType } from "./print.js";
import type { Alias } from "./types.js";

/** The statements that export some types. Each run of those that are `finished` is hidden in `bulk`. */
export function declareTypes(
  aliases: readonly Alias[],
  finished: ReadonlyMap<Alias, string>,
  bulk: Bulk,
): string[] {
  const statements: string[] = [];
  const run: string[] = [];
  for (const alias of aliases) {
    const { name, type } = alias;
    if (finished.has(alias)) {
      run.push(finished.get(alias)!);
      continue;
    }
    statements.push(...bulk.statements(run.splice(0)));
    statements.push(`export type ${name} = ${typeof type === "string" ? type : printObject(type, bulk)};`);
  }
  return [...statements, ...bulk.statements(run)];
}

function printObject({ members, open }: ObjectType, bulk: Bulk): string {
  // JavaScript puts names such as "404" first in a schema, and the comments have to follow that order.
  const ordered = Object.values(Object.fromEntries(members.map((member) => [member.name, member])));
  const first = ordered.findIndex(({ doc }) => doc);
  const marked = ordered.map((member, index) => {
    if (index !== first) return member;
    const title = bulk.docs(...ordered.slice(first).map(({ doc }) => doc));
    return { ...member, schema: { ...member.schema, title } };
  });
  return printType(objectSchema({ members: marked, open }));
}
