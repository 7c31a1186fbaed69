import { isList } from "../src/base/json.js";

const isName = (value: unknown): boolean => typeof value === "string" && value !== "";

/** Refuses what a path or a name cannot be. An empty path would stand for the working directory. */
export function checkNames(caller: string, names: Readonly<Record<string, unknown>>): void {
  for (const [what, value] of Object.entries(names)) {
    if (!isName(value)) throw new TypeError(`${caller}: ${what} must be a string that is not empty.`);
  }
}

/** The same for lists, which may be absent. A lone string would be taken letter by letter. */
export function checkLists(caller: string, lists: Readonly<Record<string, unknown>>): void {
  for (const [what, value = []] of Object.entries(lists)) {
    if (isList(value) && value.every(isName)) continue;
    throw new TypeError(`${caller}: ${what} must be a list of strings that are not empty.`);
  }
}
