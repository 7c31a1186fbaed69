// Prints objects as Helm templates. Template code is marked as such, and all other text reaches the cluster as it is.
import { randomUUID } from "node:crypto";
import { dump } from "js-yaml";
import { isList, isRecord } from "../../../src/base/json.js";

// Code travels in strings, so that what builds the plain manifests can be given it for names. No user's text can
// hold a mark, since it cannot be known beforehand.
const mark = randomUUID();
const [actionMark, spliceMark] = [`action-${mark}`, `splice-${mark}`];

/** `{{ pipeline }}`, as a scalar or a part of one. Quoting is up to the pipeline. */
export function action(pipeline: string): string {
  return `${actionMark}{{ ${pipeline} }}`;
}

/** The YAML that a pipeline gives, as a mapping or a list, or as some of the entries of one. */
export function splice(pipeline: string): string {
  return spliceMark + pipeline;
}

/**
 * `if`, `with` or `range` around a part of the YAML. As the value of a key, it takes the key inside. In a list, its
 * branches are lists of items.
 */
export class Block {
  constructor(
    readonly opening: string,
    readonly body: unknown,
    readonly otherwise?: unknown,
  ) {}
}

/** A mapping whose entries come from several mappings, blocks and splices. */
export class Entries {
  constructor(readonly parts: readonly unknown[]) {}
}

/** A list or a mapping from values.yaml, which is left out when it is empty. */
export function fromValues(path: string): Block {
  return new Block(`with .Values.${path}`, splice("toYaml ."));
}

/** The text of a template. A block among the documents has lists of documents for its branches. */
export function toTemplate(documents: readonly unknown[]): string {
  const separated = (items: unknown): string[] =>
    (items as unknown[]).flatMap((item) =>
      item instanceof Block ? blockLines(item, "", separated) : ["---", ...linesOf(item, "")],
    );
  return `${separated(documents)
    .join("\n")
    .replace(/^---\n/, "")}\n`;
}

function linesOf(node: unknown, indent: string): string[] {
  if (node instanceof Block) return blockLines(node, indent, (branch) => linesOf(branch, indent));
  if (node instanceof Entries) return node.parts.flatMap((part) => linesOf(part, indent));
  if (isSplice(node)) return [`${indent}{{- ${node.slice(spliceMark.length)} | nindent ${indent.length} }}`];
  if (isList(node)) return node.flatMap((item) => itemLines(item, indent));
  return Object.entries(node as object).flatMap(([key, value]) => entryLines(key, value, indent));
}

function blockLines(block: Block, indent: string, print: (branch: unknown) => string[]): string[] {
  const control = (keyword: string): string => `${indent}{{- ${keyword} }}`;
  return [
    control(block.opening),
    ...print(block.body),
    ...(block.otherwise === undefined ? [] : [control("else"), ...print(block.otherwise)]),
    control("end"),
  ];
}

function entryLines(key: string, value: unknown, indent: string): string[] {
  if (value === undefined) return [];
  if (value instanceof Block) return blockLines(value, indent, (branch) => entryLines(key, branch, indent));
  const label = `${indent}${key.includes("\n") ? quoted(key) : scalar(key, indent)}:`;
  return takesLines(value)
    ? [label, ...linesOf(value, `${indent}  `)]
    : [`${label} ${scalar(value, indent)}`];
}

function itemLines(item: unknown, indent: string): string[] {
  if (item instanceof Block || isSplice(item)) return linesOf(item, indent);
  if (!takesLines(item)) return [`${indent}- ${scalar(item, indent)}`];
  const [first, ...others] = linesOf(item, `${indent}  `);
  return [`${indent}- ${first!.trimStart()}`, ...others];
}

function isSplice(node: unknown): node is string {
  return typeof node === "string" && node.startsWith(spliceMark);
}

/** A few words, such as a rule's verbs, share a line. */
function takesLines(node: unknown): boolean {
  const isWord = (item: unknown): boolean =>
    typeof item === "string" && /^[\w./-]*$/.test(item) && !item.includes(mark);
  if (isList(node)) return node.length > 8 || !node.every(isWord);
  return isSplice(node) || (isRecord(node) && Object.keys(node).length > 0);
}

function scalar(value: unknown, indent: string): string {
  if (typeof value === "string") {
    if (value.includes(actionMark)) return value.replaceAll(actionMark, "");
    // Helm deletes `<no value>` from what it renders, and trims the end of each document.
    if (/<no value>|\s$/.test(value)) return quoted(value);
  }
  const yaml = dump([value], { lineWidth: -1, ...(isList(value) && { flowLevel: 1 }) }).slice(
    "- ".length,
    -1,
  );
  return literal(yaml).replace(/\n(?!\n)/g, `\n${indent}`);
}

function quoted(text: string): string {
  const yaml = dump(text, { lineWidth: -1, forceQuotes: true, quoteStyle: "double" }).trimEnd();
  return literal(yaml).replaceAll("<no value>", "\\x3cno value>");
}

function literal(yaml: string): string {
  return yaml.replaceAll("{{", '{{ "{{" }}');
}
