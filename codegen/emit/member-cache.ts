import type { Options } from "prettier";
import { docComment } from "./bulk.js";
import { printMembers, type Member } from "./print.js";
import type { Alias } from "./types.js";

type Format = (source: string) => Promise<string>;

const defaultPrintWidth = 80;
const identifier = /^[A-Za-z_$][\w$]*$/;

/**
 * Three in four members of a run's types, such as `readonly name?: string`, repeat an earlier one.
 * So openapi-typescript writes each distinct member once, prettier lays it out once, and types are
 * put together from the results. A file comes out the same with this cache as without it.
 */
export class MemberCache {
  private readonly sources = new Map<string, string>();

  /** A cache serves the files that have these options, and no others. */
  constructor(private readonly options: Options) {}

  /** The finished declaration, less its semicolon, of each type that can be put together. */
  async assemble(aliases: readonly Alias[], format: Format): Promise<Map<Alias, string>> {
    const suitable = aliases.filter((alias) => this.canAssemble(alias));
    const members = suitable.flatMap(({ type }) => (typeof type === "string" ? [] : type.members));
    const sources = await this.layOut(members, format);

    const documented = (member: Member): string => {
      const source = sources.get(member)!;
      const indent = source.slice(0, source.indexOf("readonly"));
      return member.doc ? `${docComment(member.doc, indent)}\n${source}` : source;
    };
    const body = ({ type }: Alias): string =>
      typeof type === "string" ? "" : `\n${type.members.map(documented).join("\n")}\n}`;
    return new Map(suitable.map((alias) => [alias, firstLine(alias) + body(alias)]));
  }

  /** Whether prettier would keep the first line, and lay out each member with no regard to the others. */
  private canAssemble(alias: Alias): boolean {
    const { plugins = [], objectWrap, requirePragma, printWidth = defaultPrintWidth } = this.options;
    if (plugins.length > 0 || requirePragma || objectWrap === "collapse") return false;
    if (firstLine(alias).length >= printWidth) return false;
    if (typeof alias.type === "string") return identifier.test(alias.type);
    const { members, open } = alias.type;
    // One name in quotes can decide whether the others get them.
    return !open && members.length > 0 && members.every(({ name }) => identifier.test(name));
  }

  private async layOut(members: readonly Member[], format: Format): Promise<Map<Member, string>> {
    const keyed = members.map((member) => [keyOf(member), member] as const);
    const fresh = new Map(keyed.filter(([key]) => !this.sources.has(key)));
    if (fresh.size > 0) {
      const formatted = await format(`type T = {\n${printMembers([...fresh.values()])}\n};`);
      const body = formatted.slice(0, formatted.lastIndexOf("}")).trimEnd().replace(/\r\n?/g, "\n");
      const [, ...sources] = body.split(/\n(?=\s*readonly [\w$]+\??:)/);
      for (const [index, key] of [...fresh.keys()].entries()) this.sources.set(key, sources[index]!);
    }
    return new Map(keyed.map(([key, member]) => [member, this.sources.get(key)!]));
  }
}

function firstLine({ name, type }: Alias): string {
  return `export type ${name} = ${typeof type === "string" ? type : "{"}`;
}

function keyOf({ name, required, schema }: Member): string {
  return `${name} ${required} ${JSON.stringify(schema)}`;
}
