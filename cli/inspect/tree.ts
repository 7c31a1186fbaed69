import process from "node:process";
import { stripVTControlCharacters, styleText } from "node:util";
import { oneLine } from "../terminal.js";

export type Style = Parameters<typeof styleText>[0];

/** How text is to look where it goes. */
export interface Screen {
  readonly columns: number;
  readonly coloured: boolean;
}

export interface Branch {
  /** Painted, and never wrapped. */
  readonly label: string;
  /** Anyone's text, which is wrapped beside the label or below it. */
  readonly text?: string | undefined;
  readonly branches?: readonly Branch[];
}

/** The narrowest column in which text is still put beside its label. */
const narrowest = 36;

/** A pipe gets long lines, for grep. */
export function stdoutScreen(): Screen {
  const { isTTY, columns } = process.stdout;
  return { columns: (isTTY && columns) || Infinity, coloured: isTTY && process.stdout.hasColors() };
}

/** Anyone's text, on one line and in a style. */
export function paint({ coloured }: Screen, style: Style, text: string): string {
  return coloured ? styleText(style, oneLine(text), { validateStream: false }) : oneLine(text);
}

export function drawTree({ label, text, branches = [] }: Branch, columns: number): string[] {
  const width = stripVTControlCharacters(label).length + 2;
  const stem = branches.length > 0 ? "│" : " ";
  const fits = columns - width >= Math.min(narrowest, text?.length ?? 0);
  const [first, ...rest] = text ? wrap(oneLine(text), columns - (fits ? width : 2)) : [];
  const head = fits
    ? [`${label}  ${first ?? ""}`, ...rest.map((line) => stem.padEnd(width) + line)]
    : [label, ...[first ?? [], rest].flat().map((line) => `${stem} ${line}`)];
  const below = branches.flatMap((branch, index) => {
    const [fork, trunk] = index === branches.length - 1 ? ["└─ ", "   "] : ["├─ ", "│  "];
    return drawTree(branch, columns - fork.length).map((line, row) => (row === 0 ? fork : trunk) + line);
  });
  return [...head, ...below].map((line) => line.trimEnd());
}

function wrap(text: string, columns: number): string[] {
  if (text.length <= columns) return [text];
  const width = Math.max(columns, 10);
  return Array.from(
    text.matchAll(new RegExp(` *(.{1,${width}}(?= |$)|.{${width}})`, "gu")),
    ([, line]) => line!,
  );
}
