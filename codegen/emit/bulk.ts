const lineWidth = 110;

/**
 * Doc comments and schema data are most of a generated file, and the tools that parse it have nothing
 * to do to them. They see numbered markers instead, which are filled in after formatting, in a way that
 * leaves prettier nothing to change.
 */
export class Bulk {
  private readonly texts: string[] = [];

  /** The text for a doc comment that stands for this one. */
  doc(body: string): string {
    return `#${this.texts.push(body) - 1}`;
  }

  /** A statement, for prettier to leave alone, that declares a constant with this source as its value. */
  constant(name: string, type: string, source: string): string {
    return `// prettier-ignore\nconst ${name}: ${type} = $${this.texts.push(source) - 1};`;
  }

  fill(formatted: string): string {
    const newline = /\r\n?|\n/.exec(formatted)?.[0] ?? "\n";
    const text = (marker: string): string => this.texts[Number(marker)]!;
    const filled = formatted
      .replaceAll(newline, "\n")
      .replace(/(?<=\n)([ \t]*)\/\*\* #(\d+) \*\/(?=\n)/g, (_, indent: string, marker: string) =>
        docComment(text(marker), indent),
      )
      .replace(/(\nconst \w+: \w+ = )\$(\d+)/g, (_, start: string, marker: string) => start + text(marker));
    return newline === "\n" ? filled : filled.replaceAll("\n", newline);
  }
}

function docComment(body: string, indent: string): string {
  const lines = body.split("\n").flatMap(wrap);
  if (lines.length === 1) return `${indent}/** ${lines[0]} */`;
  const starred = lines.map((line) => `${indent} * ${line}`.trimEnd());
  return `${indent}/**\n${starred.join("\n")}\n${indent} */`;
}

/** Breaks a long line of prose at spaces. A tag's value stays whole. */
function wrap(line: string): string[] {
  if (line.length <= lineWidth || line.startsWith("@")) return [line];
  const lines: string[] = [];
  for (const word of line.split(" ")) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + word.length < lineWidth) lines[lines.length - 1] += ` ${word}`;
    else lines.push(word);
  }
  return lines;
}
