import type { Schema } from "../../src/schema/schema.js";

const constraints = [
  "format",
  "pattern",
  "minimum",
  "maximum",
  "exclusiveMinimum",
  "exclusiveMaximum",
  "multipleOf",
  "minLength",
  "maxLength",
  "minItems",
  "maxItems",
  "minProperties",
  "maxProperties",
] as const satisfies (keyof Schema)[];

/** The body of a field's doc comment: its description, then a tag for all that its type cannot say. */
export function describeField(schema: Schema): string {
  const description = schema.description ?? schema.items?.description ?? "";
  const lines = description ? [asProse(description)] : [];
  // In lower case, the word may start a line only because a sentence about something else was wrapped.
  if (/^deprecated\b|(^|\n)(Deprecated|DEPRECATED)\b/.test(description)) lines.push("@deprecated");
  if (schema.default !== undefined) lines.push(`@default ${asProse(JSON.stringify(schema.default))}`);
  for (const keyword of constraints) {
    if (schema[keyword] !== undefined) lines.push(`@${keyword} ${asProse(String(schema[keyword]))}`);
  }
  for (const { rule, message } of schema.rules ?? []) {
    lines.push(`@rule ${asProse((message ?? rule).replace(/\s+/g, " "))}`);
  }
  return lines.join("\n");
}

/** The first paragraph and the tags of such a comment, for a type that repeats another's fields. */
export function summaryOf(doc: string): string {
  return doc.replace(/\n\n[^]*?(?=\n@|$)/, "");
}

/** Someone else's text, made unable to end a comment, start a tag or reorder what an editor shows. */
export function asProse(text: string): string {
  return text
    .trim()
    .replace(/\r\n?|[\u0085\u2028\u2029]/g, "\n")
    .replace(/[^\P{Cc}\n]|[\p{Cs}\p{Bidi_Control}]/gu, " ")
    .replace(/\*\//g, "*\\/")
    .replace(/(?<![\w\\])@(?=\w)/g, "\\@");
}
