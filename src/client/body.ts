import { isList, isRecord } from "../base/json.js";
import { stringifyExact } from "./large-integers.js";
import type { ExactRequest } from "./request.js";

/** What JSON allows in a string, but YAML refuses, takes for a line break, or may drop. */
const unsafeInYaml = /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g;
/** It matches escaped backslashes too, so as not to mistake the text that follows one for an escape. */
const loneSurrogate = /\\(?:\\|ud[89a-f]..)/g;
const stringOrKey = /"[^"\\]*(?:\\.[^"\\]*)*"(:?)/g;
/** YAML looks no further than this for the colon after a key. */
const longestPlainKey = 1024;

/** The text of a request's body, if it has one. */
export function encodeBody({ body, contentType, exact }: ExactRequest): string | undefined {
  if (body === undefined) return undefined;
  const json = exact === "body" ? stringifyExact(body) : JSON.stringify(body);
  return contentType?.includes("yaml") ? asYaml(json, body) : json;
}

/** The server reads an apply as YAML, in which not all JSON means the same. */
function asYaml(json: string, body: unknown): string {
  let text = json.replace(unsafeInYaml, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`);
  // Half a character cannot be stored. The server's JSON parser replaces it, and its YAML parser fails.
  if (text.includes("\\ud"))
    text = text.replace(loneSurrogate, (found) => (found === "\\\\" ? found : "\\ufffd"));
  if (!mayHaveLongKey(body)) return text;
  return text.replace(stringOrKey, (found, colon) =>
    colon && found.length > longestPlainKey ? `? ${found}` : found,
  );
}

/** Much cheaper than going through the text. An escape makes six characters of one. */
function mayHaveLongKey(value: unknown): boolean {
  if (isList(value)) return value.some(mayHaveLongKey);
  if (!isRecord(value)) return false;
  for (const key in value)
    if (key.length * 6 + 2 >= longestPlainKey || mayHaveLongKey(value[key])) return true;
  return false;
}
