import { parseEvents, YAMLException, type Event } from "js-yaml";
import { isList, isRecord, valueAt } from "../../src/base/json.js";
import type { Path } from "../../src/schema/problem.js";
import { InputError, type Notify, type Place } from "../input-error.js";
import { limits } from "./limits.js";
import type { SourceFile } from "./sources.js";
import { explainYamlError } from "./yaml-error.js";
import { ValueBuilder, type BuildOptions, type Offsets } from "./yaml-value.js";

/** One object of a YAML or JSON file. */
export interface Document {
  readonly value: unknown;
  /** Where the value at `path` is written or, if it is absent, the nearest thing around it. */
  placeOf(path?: Path): Place;
}

/** The text between two document separators. */
export interface Chunk {
  readonly file: string;
  readonly text: string;
  readonly firstLine: number;
}

/**
 * The objects in a file, as kubectl reads them: empty documents are dropped and lists are unpacked.
 * Values may share parts where the file has aliases, so do not change them.
 */
export function parseDocuments(file: Pick<SourceFile, "name" | "text">, notify?: Notify): Document[] {
  const budget = { bytes: limits.aliasBytes };
  return split(file.name, file.text)
    .flatMap((chunk) => documentsOf(chunk, budget, notify))
    .flatMap(unpack);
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

function documentsOf(chunk: Chunk, budget: BuildOptions["budget"], notify?: Notify): Document[] {
  const { documents } = build(chunk, { budget }, notify);
  // Few documents are ever asked for a line, so positions are found by parsing again.
  const offsets: Offsets = new Map();
  let located: ReturnType<typeof build> | undefined;

  return documents.map(({ value }, index) => ({
    value,
    placeOf(path = []) {
      located ??= build(chunk, { budget: { bytes: Infinity }, offsets });
      let { value: node, offset = 0 } = located.documents[index] ?? {};
      for (const step of path) {
        offset = offsets.get(node)?.get(String(step)) ?? offset;
        node = valueAt(node, [step]);
      }
      return placeAt({ ...chunk, text: located.text }, offset);
    },
  }));
}

function build(
  chunk: Chunk,
  options: BuildOptions,
  notify?: Notify,
): { text: string; documents: ReturnType<ValueBuilder["documents"]> } {
  try {
    const { text, events } = parseLeniently(chunk.text);
    const onRepeatedKey = (key: string, offset: number, depth: number): void => {
      const place = placeAt({ ...chunk, text }, offset);
      if (depth > 0 || key !== "kind") return notify?.(place, `"${key}" is repeated; the last value counts`);
      throw new InputError(place, 'has a second "kind"; put a line with --- between two objects');
    };
    const onRenamedKey = (written: string, key: string, offset: number): void =>
      notify?.(placeAt({ ...chunk, text }, offset), `the key ${written} is read as "${key}"; quote it`);
    const builder = new ValueBuilder(text, events, { ...options, onRepeatedKey, onRenamedKey });
    return { text, documents: builder.documents() };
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

function unpack(document: Document): Document[] {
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

function placeAt({ file, text, firstLine }: Chunk, offset: number): Place {
  return { file, line: firstLine + lineBreaksIn(text.slice(0, Math.max(0, offset))) };
}

function lineBreaksIn(text: string): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) count++;
  return count;
}
