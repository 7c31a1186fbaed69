const lineWidth = 110;

export interface Constant {
  readonly name: string;
  readonly type: string;
  readonly source: string;
}

/**
 * Doc comments and schema data are most of a generated file, and the tools that parse it have nothing
 * to do to them. They see numbered markers instead, which are filled in after formatting, in a way that
 * leaves prettier nothing to change. Handing prettier whole files, with neither this nor `MemberCache`, gives
 * the same bytes for 1.8 times the CPU and 1.9 times the memory on 139 CRDs.
 */
export class Bulk {
  private readonly comments: (readonly string[])[] = [];
  private readonly sources: string[] = [];
  private readonly runs: (readonly string[])[] = [];

  /**
   * The text for a doc comment that stands for several: the first for what it is attached to, and the
   * others for the properties that follow, in order. An empty one leaves its property without a comment.
   */
  docs(...bodies: string[]): string {
    return `#${this.comments.push(bodies) - 1}`;
  }

  /** A statement, for prettier to leave alone, that declares a constant with this source as its value. */
  constant({ name, type, source }: Constant): string {
    return `${declaration({ name, type, source: `$${this.sources.push(source) - 1}` })};`;
  }

  /** Statements that declare some constants. The first is in sight, for plugins that drop unused imports. */
  constants([first, ...rest]: readonly Constant[]): string[] {
    return first ? [this.constant(first), ...this.statements(rest.map(declaration))] : [];
  }

  /** At most one statement, which stands for several that are laid out and lack only their semicolons. */
  statements(sources: readonly string[]): string[] {
    return sources.length > 0 ? [`$$${this.runs.push(sources) - 1};`] : [];
  }

  fill(formatted: string): string {
    const newline = /\r\n?|\n/.exec(formatted)?.[0] ?? "\n";
    const filled = this.fillComments(formatted.split(newline))
      .replace(
        /(\nconst \w+: \w+ =\s+)\$(\d+)/g,
        (_, start: string, marker: string) => start + this.sources[Number(marker)],
      )
      .replace(/^\$\$(\d+)(;?)$/gm, (_, marker: string, end: string) =>
        this.runs[Number(marker)]!.map((source) => source + end).join("\n\n"),
      );
    return newline === "\n" ? filled : filled.replaceAll("\n", newline);
  }

  private fillComments(lines: readonly string[]): string {
    const output: string[] = [];
    let waiting: string[] = [];
    let indent = "";
    let isAfterMarker = false;
    for (const line of lines) {
      const marker = /^(\s*)\/\*\* #(\d+) \*\/$/.exec(line);
      if (marker) {
        indent = marker[1]!;
        waiting = [...this.comments[Number(marker[2])]!];
      } else {
        const body = isAfterMarker || line.startsWith(`${indent}readonly `) ? waiting.shift() : undefined;
        if (body) output.push(docComment(body, indent));
        output.push(line);
      }
      isAfterMarker = marker !== null;
    }
    return output.join("\n");
  }
}

function declaration({ name, type, source }: Constant): string {
  return `// prettier-ignore\nconst ${name}: ${type} = ${source}`;
}

export function docComment(body: string, indent: string): string {
  const lines = body.split("\n").flatMap(wrap);
  if (lines.length === 1) return `${indent}/** ${lines[0]} */`;
  const starred = lines.map((line) => `${indent} * ${line}`.trimEnd());
  return `${indent}/**\n${starred.join("\n")}\n${indent} */`;
}

/** Breaks a long line of prose at spaces. A tag's value stays whole. */
function wrap(line: string): string[] {
  if (line.length <= lineWidth || line.startsWith("@")) return [line];
  const lines: string[] = [];
  let rest = line;
  while (rest.length > lineWidth) {
    const lastThatFits = rest.lastIndexOf(" ", lineWidth);
    const space = lastThatFits >= 0 ? lastThatFits : rest.indexOf(" ");
    if (space < 0) break;
    lines.push(rest.slice(0, space));
    rest = rest.slice(space + 1);
  }
  return [...lines, rest];
}
