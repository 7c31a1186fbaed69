import type { Options } from "prettier";
import { docComment } from "./bulk.js";
import { printMembers, type Member, type ObjectType } from "./print.js";

const defaultPrintWidth = 80;

/**
 * Three in four members of a run's types, such as `readonly name?: string`, repeat an earlier one.
 * So openapi-typescript writes each distinct member once, prettier lays it out once, and types are
 * put together from the results. A file comes out the same with this cache as without it.
 */
export class MemberCache {
  private readonly sources = new Map<string, string>();

  /** A cache serves the files that have these options, and no others. */
  constructor(private readonly options: Options) {}

  /** Whether prettier would put each member on a line of its own, with no regard to the others. */
  canAssemble(name: string, { members, open }: ObjectType): boolean {
    const { plugins = [], objectWrap, printWidth = defaultPrintWidth } = this.options;
    if (plugins.length > 0 || objectWrap === "collapse" || opening(name).length > printWidth) return false;
    // One name in quotes can decide whether the others get them.
    return !open && members.length > 0 && members.every((member) => /^[A-Za-z_$][\w$]*$/.test(member.name));
  }

  async add(members: readonly Member[], format: (source: string) => Promise<string>): Promise<void> {
    const fresh = new Map<string, Member>();
    for (const member of members) {
      const key = keyOf(member);
      if (!this.sources.has(key)) fresh.set(key, member);
    }
    if (fresh.size === 0) return;

    const formatted = await format(`type T = {\n${printMembers([...fresh.values()])}\n};`);
    const body = formatted.slice(0, formatted.lastIndexOf("}")).trimEnd().replace(/\r\n?/g, "\n");
    const [, ...sources] = body.split(/\n(?=\s*readonly [\w$]+\??:)/);
    for (const [index, key] of [...fresh.keys()].entries()) this.sources.set(key, sources[index]!);
  }

  /** A type's declaration up to its closing brace. Its members must have been added. */
  assemble(name: string, { members }: ObjectType): string {
    const lines = members.map((member) => {
      const source = this.sources.get(keyOf(member))!;
      const indent = source.slice(0, source.indexOf("readonly"));
      return member.doc ? `${docComment(member.doc, indent)}\n${source}` : source;
    });
    return [opening(name), ...lines, "}"].join("\n");
  }
}

function opening(name: string): string {
  return `export type ${name} = {`;
}

function keyOf({ name, required, schema }: Member): string {
  return JSON.stringify([name, required, schema]);
}
