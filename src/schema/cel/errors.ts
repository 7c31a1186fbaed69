import type { CelError } from "@bufbuild/cel";

const mark = "rule error: ";

/** Ends an evaluation with an error that the server meets too. `reason` must not quote a value. */
export function fail(reason: string): never {
  throw new Error(mark + reason);
}

/** The library's own errors that the server shares. Their text may quote values, so it is replaced. */
const sharedErrors: readonly (readonly [RegExp, string])[] = [
  [/(divide|division|modulus) by zero/, "it divides by zero"],
  [/overflow/, "a number overflows"],
  [/out of (bounds|range)/, "an index is out of range"],
  [/^Unable to convert string|^Failed to decode bytes/, "a conversion fails"],
  // The server has checked all types but those of int-or-string fields.
  [
    /no matching overload .* applied to '((int|string)\.)?\(((int|string|double|bool)(, )?)*\)'$/,
    "a value has the wrong type for it",
  ],
];

/** Why the server's evaluation fails too; undefined if the error may be a limit of ours. */
export function sharedReason(error: CelError): string | undefined {
  const merged = Array.isArray(error.cause) ? (error.cause as CelError[]) : [];
  if (merged.some((other) => sharedReason(other) === undefined)) return undefined;
  if (error.message.startsWith(mark)) return error.message.slice(mark.length);
  return sharedErrors.find(([pattern]) => pattern.test(error.message))?.[1];
}
