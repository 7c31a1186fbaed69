import { isList, isRecord, own } from "../../base/json.js";
import type { NameRule } from "../metadata/names.js";
import type { Path, Problem } from "../problem.js";

/**
 * The language of the tables in this folder. A rule about a value is one of these:
 *
 * - text, which is a complaint about it, or `false` or `undefined`, which is none;
 * - a function, which looks at the value and gives the rule for it;
 * - a list of rules, which all apply;
 * - a table of rules for its parts.
 *
 * A key of a table names one or more fields, or is `*` for each item or entry. As in Go, a field that is absent,
 * `""`, `false` or `[]` is not set, and its rule is skipped. So text as a field's rule forbids the field.
 * `name!` has to be set. `name?` may be absent, but not `""`.
 */
export type Rule = string | false | undefined | Check | readonly Rule[] | Table | Aimed;

/** Values have their schema's types, so a check may declare the part of that type which it needs. */
type Check = (value: never, site: Site) => Rule;

interface Table {
  readonly [fields: string]: Rule;
}

export interface Site {
  /** The field, key or position at which the value stands. */
  readonly key: string | number;
  /** The minor version of Kubernetes, such as 34. */
  readonly minor: number;
}

export type Fields = Readonly<Record<string, unknown>>;

/** A rule for one part whether or not it is set, or one whose complaints have another `Problem.rule`. */
class Aimed {
  constructor(
    readonly path: Path,
    readonly rule: Rule,
    readonly name?: string,
  ) {}
}

export const at = (path: Path, rule: Rule): Rule => new Aimed(path, rule);

/** The `rule` of a problem that only clusters with the default settings have. */
export const byDefault = "clusterDefault";
export const onMostClusters = (rule: Rule): Rule => new Aimed([], rule, byDefault);

export function applyRule(rule: Rule, object: unknown, minor: number): Problem[] {
  const problems: Problem[] = [];

  function visit(rule: Rule, value: unknown, path: Path, name: string): void {
    if (!rule) return;
    if (typeof rule === "string") problems.push({ path, rule: name, message: rule });
    else if (typeof rule === "function")
      visit(rule(value as never, { key: path.at(-1) ?? "", minor }), value, path, name);
    else if (isList(rule)) for (const one of rule) visit(one, value, path, name);
    else if (rule instanceof Aimed)
      visit(rule.rule, rule.path.reduce(partOf, value), [...path, ...rule.path], rule.name ?? name);
    else
      for (const [fields, one] of Object.entries(rule))
        for (const field of fields.split(" ")) visitField(field, one, value, path, name);
  }

  function visitField(field: string, rule: Rule, parent: unknown, path: Path, name: string): void {
    if (field === "*") {
      const parts = isList(parent) ? parent.entries() : Object.entries(parent ?? {});
      for (const [key, part] of parts) visit(rule, part, [...path, key], name);
      return;
    }
    const key = field.replace(/[!?]$/, "");
    const value = partOf(parent, key);
    if (isSet(value)) visit(rule, value, [...path, key], name);
    else if (field.endsWith("!"))
      visit(value === undefined ? "is required" : "must not be empty", value, [...path, key], name);
    else if (field.endsWith("?") && value === "")
      visit("must not be empty: leave it out", value, [...path, key], name);
  }

  visit(rule, object, [], "builtIn");
  return problems;
}

function partOf(value: unknown, key: string | number): unknown {
  return isList(value) ? value[Number(key)] : isRecord(value) ? own(value, String(key)) : undefined;
}

export function isSet(value: unknown): boolean {
  return value !== undefined && value !== "" && value !== false && !(isList(value) && value.length === 0);
}

/** For a field that only has to be there. */
export const anything: Rule = undefined;

export const each = (...rules: Rule[]): Rule => ({ "*": rules });

/** A rule that Kubernetes dropped in a minor version. */
export const before =
  (version: number, rule: Rule): Rule =>
  (_, { minor }) =>
    minor < version && rule;

export const matching =
  ({ test, expected }: NameRule): Rule =>
  (text: string) =>
    !test(text) && `must be ${expected}`;

export const keysMatching = ({ test, expected }: NameRule): Rule =>
  each((_, { key }) => !test(String(key)) && `the key must be ${expected}`);

export const between =
  (least: number, most: number): Rule =>
  (value: number) =>
    (value < least || value > most) && `must be from ${least} to ${most}`;

export const atLeast =
  (least: number): Rule =>
  (value: number) =>
    value < least && `must be at least ${least}`;

export const atMostItems =
  (most: number): Rule =>
  (list: readonly unknown[]) =>
    list.length > most && `must have at most ${most} items`;

function alternatives(words: readonly string[]): string {
  return words.length > 1 ? `${words.slice(0, -1).join(", ")} or ${words.at(-1)}` : words.join();
}

export const oneOf =
  (...choices: string[]): Rule =>
  (value: string) =>
    !choices.includes(value) && `must be ${alternatives(choices)}`;

/** The fields that `needed` asks for have to be set, for a reason such as "when type is Local". */
export const needs =
  (needed: string, reason: string): Rule =>
  (value: Fields) =>
    needed.split(" ").map((field) => !isSet(value[field]) && at([field], `is required ${reason}`));

export const atMostOneOf =
  (fields: string): Rule =>
  (value: Fields) => {
    const [first, second] = fields.split(" ").filter((field) => isSet(value[field]));
    return second !== undefined && at([second], `must not be set together with ${first}`);
  };

export const atLeastOneOf =
  (fields: string): Rule =>
  (value: Fields) =>
    !fields.split(" ").some((field) => isSet(value[field])) && `must have ${alternatives(fields.split(" "))}`;

export const exactlyOneOf = (fields: string): Rule => [atLeastOneOf(fields), atMostOneOf(fields)];

/** Complains of each identity that came before. One that is not set counts for nothing. */
export function repeats(entries: Iterable<readonly [identity: unknown, path: Path]>, what: string): Rule {
  const seen = new Set<unknown>();
  return [...entries].map(([identity, path]) => {
    const isRepeat = isSet(identity) && seen.has(identity);
    seen.add(identity);
    return isRepeat && at(path, `must be unique, but an earlier ${what} has the same`);
  });
}

/** No two items of a list have the same `field`, or if that is not all that tells them apart, the same `identity`. */
export const unique =
  <Item>(field: string, identity = (item: Item): unknown => partOf(item, field)): Rule =>
  (items: readonly Item[]) =>
    repeats(
      items.map((item, position) => [identity(item), [position, field]]),
      "item",
    );
