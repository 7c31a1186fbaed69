/** Anything can be thrown. Only a string is quoted, as an object might hold a secret. */
export function toError(thrown: unknown): Error {
  if (thrown instanceof Error) return thrown;
  const message =
    typeof thrown === "string" ? thrown : `something that is not an Error was thrown (${typeof thrown})`;
  return new Error(message, { cause: thrown });
}
