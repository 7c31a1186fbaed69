import { isRecord } from "./json.js";

/** Every key of `Options`. It is an object, so that the compiler notices when one is missing. */
export type OptionNames<Options> = Readonly<Record<keyof Options, true>>;

/**
 * Refuses an option that would be ignored. Types do not catch every one: `dev` and `run` check none, and
 * TypeScript lets extra keys through a spread.
 */
export function checkOptions<Options extends object>(
  what: string,
  given: Options,
  names: OptionNames<NoInfer<Options>>,
): void {
  const known = (): string => Object.keys(names).sort().join(", ");
  if (!isRecord(given)) throw new TypeError(`${what} takes an object of options: ${known()}.`);
  const stray = Object.keys(given).find((name) => given[name] !== undefined && !Object.hasOwn(names, name));
  if (stray !== undefined)
    throw new TypeError(`${what} has no option ${JSON.stringify(stray)}. Its options are ${known()}.`);
}
