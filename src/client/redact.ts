const valueIntroduction = /(?:Invalid|Unsupported|Duplicate) value: /;
const longestMessage = 1000;

/** Other places where the API server repeats what it was sent, each with what to put there instead. */
const echoes: readonly (readonly [RegExp, string])[] = [
  [/(must be of type [\w,-]+): "(?:[^"\\]|\\.)*"/g, "$1"],
  [/(parsing time|(?:invalid|unknown unit .* in|missing unit in) duration) ".*/, "$1"],
  [/( is missing) in '.*/, "$1"],
  [/(expected [^,]+), got .*/g, "$1"],
];

/**
 * A message from the API server without the values that it quotes. Some quote a whole object, and the
 * object may be a Secret.
 */
export function withoutValues(message: string): string {
  let kept = "";
  let rest = message;
  for (let found; (found = valueIntroduction.exec(rest));) {
    const valueStart = found.index + found[0].length;
    kept += rest.slice(0, valueStart - ": ".length);
    rest = rest.slice(endOfValue(rest, valueStart));
  }
  // Apply lists its errors a line each. Any other further lines are a diff of the object.
  kept = (kept + rest).replace(/\n {2}(?=\.)/g, " ").split("\n", 1)[0]!;
  for (const [echo, replacement] of echoes) kept = kept.replace(echo, replacement);
  return kept.length > longestMessage ? `${kept.slice(0, longestMessage)}…` : kept;
}

/** A value is JSON or Go syntax, and runs to the first `: ` or `, ` outside quotes and brackets. */
function endOfValue(text: string, start: number): number {
  let depth = 0;
  let quoted = false;
  for (let position = start; position < text.length; position++) {
    const character = text[position]!;
    if (quoted && character === "\\") position++;
    else if (character === '"') quoted = !quoted;
    else if (quoted) continue;
    else if ("{[(".includes(character)) depth++;
    else if ("}])".includes(character)) depth--;
    else if (depth === 0 && ":,".includes(character) && text[position + 1] === " ") return position;
  }
  return text.length;
}
