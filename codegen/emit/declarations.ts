import type { Bulk } from "./bulk.js";
import type { MemberCache } from "./member-cache.js";
import { objectSchema, printType, type ObjectType } from "./print.js";
import type { Alias } from "./types.js";

interface Tools {
  readonly bulk: Bulk;
  readonly format: (source: string) => Promise<string>;
  readonly cache: MemberCache | undefined;
}

/** The statements that export some types. Those that the cache can assemble are hidden in `bulk`. */
export async function declareTypes(aliases: readonly Alias[], tools: Tools): Promise<string[]> {
  const { bulk } = tools;
  const assembled = await assemble(aliases, tools);
  const statements: string[] = [];
  let run: string[] = [];
  for (const { name, type } of aliases) {
    const source = assembled.get(name);
    if (source === undefined) {
      statements.push(`export type ${name} = ${typeof type === "string" ? type : printObject(type, bulk)};`);
      run = [];
    } else {
      if (run.length === 0) statements.push(bulk.statements(run));
      run.push(source);
    }
  }
  return statements;
}

async function assemble(aliases: readonly Alias[], { cache, format }: Tools): Promise<Map<string, string>> {
  if (!cache) return new Map();
  const objects = aliases.flatMap(({ name, type }) =>
    typeof type !== "string" && cache.canAssemble(name, type) ? { name, type } : [],
  );
  const members = objects.flatMap(({ type }) => type.members);
  await cache.add(members, format);
  return new Map(objects.map(({ name, type }) => [name, cache.assemble(name, type)]));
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
