import { isList } from "../base/json.js";
import { dnsLabel } from "../schema/metadata/names.js";

const namespaceGlob = /^!?[-a-z0-9*?]+$/;

export function isGlob(pattern: string): boolean {
  return /[*?!]/.test(pattern);
}

export function checkNamespaces(patterns: readonly string[], what: string): void {
  if (!isList(patterns)) throw new TypeError(`${what} must be a list, such as ["default"].`);
  if (patterns.length === 0) throw new TypeError(`${what} is empty. Leave it out to watch all namespaces.`);
  const wrong = patterns.find((pattern) => !(isGlob(pattern) ? namespaceGlob : dnsLabel).test(pattern));
  if (wrong !== undefined) {
    throw new TypeError(
      `${what}: ${JSON.stringify(wrong)} is not a namespace's name, or a glob such as "team-*".`,
    );
  }
}

/** `*` and `?` are wildcards, and a leading `!` excludes. Exclusions alone start from all namespaces. */
export function matchesNamespace(patterns: readonly string[], namespace: string): boolean {
  if (!patterns.some(isGlob)) return patterns.length === 0 || patterns.includes(namespace);
  const matches = (glob: string): boolean => new RegExp(globExpression(glob)).test(namespace);
  const included = patterns.filter((pattern) => !pattern.startsWith("!"));
  const excluded = patterns.filter((pattern) => pattern.startsWith("!")).map((pattern) => pattern.slice(1));
  return (included.length === 0 || included.some(matches)) && !excluded.some(matches);
}

/** The glob as a regular expression, which means the same in JavaScript and in RE2. */
export function globExpression(glob: string): string {
  return `^${glob.replaceAll(/\*+/g, ".*").replaceAll("?", ".")}$`;
}
