import type { IncomingHttpHeaders } from "node:http";

/** The texts of a reply's `Warning` headers. */
export function warningsOf({ warning }: IncomingHttpHeaders): string[] {
  if (warning === undefined) return [];
  // Node joins repeated headers with commas, and reads their bytes as Latin-1.
  const joined = Buffer.from(warning, "latin1").toString();
  return [...joined.matchAll(/299 \S+ "((?:[^"\\]|\\.)*)"/g)].map(([, text]) =>
    text!.replace(/\\(.)/g, "$1"),
  );
}

/** How many milliseconds the server asks us to wait before trying again, if it does. */
export function retryAfter(code: number, headers: IncomingHttpHeaders): number | undefined {
  const header = headers["retry-after"];
  if (header === undefined || (code !== 429 && code < 500)) return undefined;
  const delay = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Number.isNaN(delay) ? undefined : Math.max(delay, 0);
}
