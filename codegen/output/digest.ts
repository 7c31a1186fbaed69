import { createHash } from "node:crypto";

/** Tells whether texts have changed. Line endings do not count, since git may convert them. */
export function digest(...texts: readonly string[]): string {
  const hash = createHash("sha256");
  for (const text of texts) hash.update(text.replaceAll("\r\n", "\n")).update("\0");
  return hash.digest("hex").slice(0, 32);
}
