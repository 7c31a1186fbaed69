import { parseEvents, YAMLException, type Event } from "js-yaml";
import type { SourceFile } from "../base/files.js";
import { InputError, type Notify, type Place } from "../base/input-error.js";
import { isList, isRecord, valueAt } from "../base/json.js";
import { limits } from "../base/limits.js";
import type { Path } from "../schema/problem.js";
import { tooDeep, ValueBuilder, type BuildOptions, type Offsets } from "./yaml-value.js";

/** One object of a YAML or JSON file. */
export interface Document {
  readonly value: unknown;
  /** Where the value at `path` is written or, if it is absent, the nearest thing around it. */
  placeOf(path?: Path): Place;
}

/** The text between two document separators. */
interface Chunk {
  readonly file: string;
  readonly text: string;
  readonly firstLine: number;
}

export interface ParseOptions {
  /** Gets the fault of each document that cannot be read, and the others are still read. Default: it is thrown. */
  readonly onError?: ((error: InputError) => void) | undefined;
  /** Gets each key that a mapping has twice. Default: `notify` does. */
  readonly onRepeatedKey?: Notify | undefined;
}

interface Listeners {
  readonly notify?: Notify | undefined;
  readonly onRepeatedKey?: Notify | undefined;
}

/**
 * The objects in a file, as kubectl reads them: empty documents are dropped and lists are unpacked.
 * Values may share parts where the file has aliases, so do not change them.
 */
export function parseDocuments(
  file: Pick<SourceFile, "name" | "text">,
  notify?: Notify,
  { onError, onRepeatedKey = notify }: ParseOptions = {},
): Document[] {
  const budget = { bytes: limits.aliasBytes };
  return split(file.name, file.text).flatMap((chunk) => {
    try {
      return documentsOf(chunk, budget, { notify, onRepeatedKey }).flatMap(unpack);
    } catch (error) {
      if (!onError || !(error instanceof InputError)) throw error;
      onError(error);
      return [];
    }
  });
}

/** Splits before each `---`, and between JSON objects that follow one another, as jq prints them. */
function split(file: string, whole: string): Chunk[] {
  const texts = whole.split(/^\s*\{\s*"/.test(whole) ? /\n(?=---\s|\{(?<=\}\s*\{))/ : /\n(?=---\s)/);
  const chunks = [];
  let firstLine = 1;
  for (const [index, text] of texts.entries()) {
    // Directives such as %YAML stand before the separator, and change nothing here.
    const hasContent = /^(?!%)[ \t]*[^#\s]/m.test(text);
    if (hasContent) chunks.push({ file, text: index < texts.length - 1 ? `${text}\n` : text, firstLine });
    firstLine += lineBreaksIn(text) + 1;
  }
  return chunks;
}

function documentsOf(chunk: Chunk, budget: BuildOptions["budget"], listeners: Listeners): Document[] {
  refuseIfTooMany(chunk);
  const { documents, placeAt } = build(chunk, { budget }, listeners);
  // Few documents are ever asked for a line, so positions are found by parsing again.
  const offsets: Offsets = new Map();
  let located: typeof documents | undefined;

  return documents.map(({ value, offset: start }, index) => ({
    value,
    placeOf(path = []) {
      if (path.length === 0) return placeAt(start);
      located ??= build(chunk, { budget: { bytes: Infinity }, offsets }).documents;
      let [node, offset] = [located[index]?.value, start];
      for (const step of path) {
        offset = offsets.get(node)?.get(String(step)) ?? offset;
        node = valueAt(node, [step]);
      }
      return placeAt(offset);
    },
  }));
}

/** The parser takes some 200 bytes for each value, however short, so values are counted before it runs. */
function refuseIfTooMany({ file, text, firstLine }: Chunk): void {
  if (text.length <= limits.documentValues) return;
  const startOfValue = /[,[{\n]\s*(- )?|- /g;
  for (let count = 0; startOfValue.test(text); count++) {
    if (count < limits.documentValues) continue;
    const limit = limits.documentValues.toLocaleString("en-US");
    throw new InputError(
      { file, line: firstLine },
      `has more than the limit of ${limit} lines and values in one document; split it with ---`,
    );
  }
}

function build(
  chunk: Chunk,
  options: BuildOptions,
  listeners: Listeners = {},
): { placeAt: (offset: number) => Place; documents: ReturnType<ValueBuilder["documents"]> } {
  try {
    const { text, events } = parseLeniently(chunk.text);
    const placeAt = locator({ ...chunk, text });
    const onRepeatedKey = (key: string, offset: number, depth: number): void => {
      if (depth > 0 || key !== "kind")
        return listeners.onRepeatedKey?.(placeAt(offset), `"${key}" is repeated; the last value counts`);
      throw new InputError(placeAt(offset), 'has a second "kind"; put a line with --- between two objects');
    };
    const onRenamedKey = (written: string, key: string, offset: number): void =>
      listeners.notify?.(placeAt(offset), `the key ${written} is read as "${key}"; quote it`);
    const builder = new ValueBuilder(text, events, { ...options, onRepeatedKey, onRenamedKey });
    return { placeAt, documents: builder.documents() };
  } catch (error) {
    throw error instanceof YAMLException ? explainYamlError(error, chunk) : error;
  }
}

const repairsPerDocument = 200;

/**
 * kubectl lets the later lines of a `[…]`, a `{…}` or a quoted string start in any column, and js-yaml does
 * not. Leading space means nothing there, so such lines are indented until they pass.
 */
function parseLeniently(original: string): { text: string; events: Event[] } {
  let text = original;
  // Where a bracket or quote that is still open first showed. If it never closes, that is the fault to report.
  let unclosed: YAMLException | undefined;
  for (let repairs = 0; ; repairs++) {
    try {
      return { text, events: parseEvents(text, { maxDepth: limits.nesting }) };
    } catch (error) {
      if (!(error instanceof YAMLException)) throw error;
      const { position = text.length } = error.mark ?? {};
      const repairable = error.reason === "deficient indentation" && position < text.length;
      if (!repairable || repairs === repairsPerDocument) throw unclosed ?? error;
      unclosed = /[\]}]/.test(text.charAt(position)) ? undefined : (unclosed ?? error);
      const lineStart = text.lastIndexOf("\n", position - 1) + 1;
      text = text.slice(0, lineStart) + " ".repeat(limits.nesting) + text.slice(lineStart);
    }
  }
}

/** The document itself, or its items if it is a list. */
export function unpack(document: Document): Document[] {
  const { value } = document;
  if (value === null) return [];
  const isKubernetesList =
    isRecord(value) && typeof value.kind === "string" && value.kind.endsWith("List") && isList(value.items);
  const path = isKubernetesList ? ["items"] : [];
  const items = valueAt(value, path);
  if (!isList(items)) return [document];

  // In the API server's own lists, items leave their type to the list.
  const type =
    isKubernetesList && value.kind !== "List"
      ? { apiVersion: value.apiVersion, kind: String(value.kind).slice(0, -"List".length) }
      : {};
  return items.flatMap((item, index) =>
    unpack({
      value: isRecord(item) ? { ...type, ...item } : item,
      placeOf: (rest = []) => document.placeOf([...path, index, ...rest]),
    }),
  );
}

/** Finds the line of an offset by bisection, since a long list may have a finding in every item. */
function locator({ file, text, firstLine }: Chunk): (offset: number) => Place {
  let breaks: number[] | undefined;
  return (offset) => {
    breaks ??= Array.from(text.matchAll(/\n/g), ({ index }) => index);
    let [low, high] = [0, breaks.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (breaks[middle]! < offset) low = middle + 1;
      else high = middle;
    }
    return { file, line: firstLine + low };
  };
}

function lineBreaksIn(text: string): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) count++;
  return count;
}

interface Symptom {
  readonly pattern: RegExp;
  /** How many lines from the parser's complaint it may be. Valid CRDs have `{{` in descriptions. */
  readonly within: number;
  readonly cause: string;
}

/** What is usually behind a syntax error, where the parser's own words would not tell. */
const symptoms: readonly Symptom[] = [
  {
    pattern: /^<(!doctype|html)/i,
    within: Infinity,
    cause: "is a web page; use the address of the raw file",
  },
  { pattern: /^<{7} /, within: Infinity, cause: "has an unresolved merge conflict" },
  { pattern: /^```/, within: Infinity, cause: "has a Markdown fence; remove the lines with ```" },
  {
    pattern: /^\s*(- +|[^\s#]+: +)?\{\{/,
    within: 1,
    cause: "is a Helm template; render it first, and pipe in `helm template CHART`",
  },
  {
    pattern: /^ *([^\s#]+:|-)?\u00a0/,
    within: 1,
    cause: "has a no-break space; replace it with a plain one",
  },
];

function explainYamlError({ reason, mark }: YAMLException, { file, text, firstLine }: Chunk): InputError {
  const lines = text.trimEnd().split("\n");
  const index = Math.min(mark?.line ?? 0, lines.length - 1);
  const failAt = (at: number, why: string): InputError => new InputError({ file, line: firstLine + at }, why);

  if (reason.startsWith("nesting exceeded")) return failAt(index, tooDeep);
  if (reason.includes("the limit of")) return failAt(index, reason);
  for (const { pattern, within, cause } of symptoms) {
    const found = lines.findIndex((line, at) => Math.abs(at - index) <= within && pattern.test(line));
    if (found >= 0) return failAt(found, cause);
  }
  if (reason === "deficient indentation") return failAt(index, "a quote or bracket above is not closed");
  return failAt(index, `is not valid YAML or JSON: ${reason}`);
}
