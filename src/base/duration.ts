/** Milliseconds, or text such as `"500ms"`, `"30s"`, `"1h30m"` or `"7d"`. */
export type Duration = number | `${number}${string}`;

const unitMilliseconds: Readonly<Record<string, number>> = { ms: 1, s: 1e3, m: 6e4, h: 36e5, d: 864e5 };
const term = /(\d+(?:\.\d+)?)(ms|s|m|h|d)/g;

/** `what` names the option, for the error message. */
export function milliseconds(duration: Duration, what: string): number {
  if (typeof duration === "number" && Number.isFinite(duration) && duration >= 0) return duration;
  if (typeof duration === "string" && duration.length > 0 && duration.replace(term, "") === "") {
    let total = 0;
    for (const [, amount, unit] of duration.matchAll(term))
      total += Number(amount) * unitMilliseconds[unit!]!;
    return total;
  }
  throw new TypeError(
    `${what}: ${JSON.stringify(duration)} is not a duration. Use milliseconds, or text such as "30s" or "1h30m".`,
  );
}

/** A warning if a duration is a number so small that it was probably meant as seconds. */
export function unitWarning(duration: unknown, what: string): string | undefined {
  if (typeof duration !== "number" || !Number.isInteger(duration) || duration <= 0 || duration >= 1_000)
    return;
  return `\`${what}\` is ${duration} milliseconds. Write "${duration}s" for seconds, or "${duration}ms" if that is meant.`;
}
