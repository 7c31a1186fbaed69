/** What a command's help promises. */
interface Command {
  /** Such as `<file...>` or `[kind]`. */
  operands: string[];
  /** By each spelling, such as `-n` and `--namespace`. */
  flags: Map<string, { value: string; choices?: string[] }>;
}

/** A line for each command, flag or argument of the `released` help that the `current` one no longer takes. */
export function commandBreaks(released: string, current: string): string[] {
  const commands = commandsIn(current);
  return [...commandsIn(released)].flatMap(([name, old]) => {
    const now = commands.get(name);
    return (now ? [...breaks(old, now)] : ["is gone"]).map((line) => `${name}: ${line}`);
  });
}

function* breaks(old: Command, now: Command) {
  for (let i = 0; i < Math.max(old.operands.length, now.operands.length); i++) {
    if (!accepts(now.operands[i], old.operands[i])) yield `argument ${i + 1} has changed`;
  }
  for (const [flag, { value, choices }] of old.flags) {
    const match = now.flags.get(flag);
    if (!match) yield `${flag} is gone`;
    else if (!accepts(match.value, value)) yield `the value of ${flag} has changed`;
    else if (match.choices && !choices?.every((choice) => match.choices!.includes(choice)))
      yield `${flag} has fewer choices`;
  }
}

/** Whether one placeholder takes as few and as many words as another did. */
function accepts(now = "", old = ""): boolean {
  const least = (text: string) => Number(text.startsWith("<"));
  const most = (text: string) => (text.includes("...") ? Infinity : Number(text !== ""));
  return least(now) <= least(old) && most(now) >= most(old);
}

function commandsIn(report: string): Map<string, Command> {
  const pages = report.split(/^Usage: /m).slice(1);
  return new Map(
    pages.map((page) => {
      const [, name, usage] = /^([a-z -]+?) ([[<].*)/.exec(page)!;
      const operands = usage.split(" ").filter((word) => word !== "[options]");
      const flags: Command["flags"] = new Map();
      const unwrapped = page.replace(/\n {4,}/g, " ");
      for (const [line, names, value = ""] of unwrapped.matchAll(/^ {2}((?:-\w, )?--[\w-]+)(?: ([[<]\S+))?.*/gm)) {
        const choices = /\(choices: ((?:"[^"]*"(?:, )?)+)/.exec(line)?.[1].match(/"[^"]*"/g) ?? undefined;
        for (const flag of names.split(", ")) flags.set(flag, { value, choices });
      }
      return [name, { operands, flags }];
    }),
  );
}
