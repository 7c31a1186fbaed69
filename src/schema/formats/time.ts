export function isDate(text: string): boolean {
  const match = /^(\d{4})-(\d\d)-(\d\d)$/.exec(text);
  if (!match) return false;
  const [year, month, day] = [Number(match[1]), Number(match[2]), Number(match[3])];
  const leap = year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);
  const days = [31, leap ? 29 : 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31][month - 1] ?? 0;
  return day >= 1 && day <= days;
}

/** Looser than RFC 3339, as the server is: any character starts the fraction, and a second `T` ends the text. */
export function isDateTime(text: string): boolean {
  const [date = "", time = ""] = text.toLowerCase().split("t");
  return isDate(date) && /^([01]\d|2[0-3]):[0-5]\d:[0-5]\d([^\n]\d+)?(z|[+-]\d\d:\d\d)$/u.test(time);
}

const second = 1_000_000_000n;
const units: readonly (readonly [go: RegExp | undefined, words: RegExp, nanoseconds: bigint])[] = [
  [/^ns$/, /^(ns$|nano)/, 1n],
  [/^[uµμ]s$/, /^([uµ]s$|micro)/, 1000n],
  [/^ms$/, /^(ms$|milli)/, 1_000_000n],
  [/^s$/, /^(s$|sec)/, second],
  [/^m$/, /^(m$|min)/, 60n * second],
  [/^h$/, /^(hr?$|hour)/, 3600n * second],
  [undefined, /^(d$|day)/, 86_400n * second],
  [undefined, /^(wk?$|week)/, 604_800n * second],
];

/** Nanoseconds, from text such as `1h30m` or `-1.5s`. */
export function parseGoDuration(text: string): bigint | undefined {
  const unsigned = text.replace(/^[+-]/, "");
  if (unsigned === "0") return 0n;
  let total = 0n;
  let length = 0;
  for (const [term, whole, fraction = "", name] of unsigned.matchAll(
    /(?=\.?\d)(\d*)(?:\.(\d*))?([^\d.]+)/gy,
  )) {
    const unit = units.find(([go]) => go?.test(name!));
    if (!unit) return undefined;
    total += (BigInt(whole + fraction) * unit[2]) / 10n ** BigInt(fraction.length);
    length += term.length;
  }
  if (length === 0 || length < unsigned.length || total >= 2n ** 63n) return undefined;
  return text.startsWith("-") ? -total : total;
}

/** Nanoseconds. Besides Go's `1h30m`, the server takes any text with a term such as `3 days` in it. */
export function parseDuration(text: string): bigint | undefined {
  let total = parseGoDuration(text);
  if (total !== undefined) return total;
  for (const [, amount, name] of text.matchAll(/(?<!\d)(\d+)[ \t\n\f\r]*([A-Za-zµ]+)/g)) {
    if (BigInt(amount!) >= 2n ** 63n) return undefined;
    const unit = units.find(([, words]) => words.test(name!.toLowerCase()));
    if (unit) total = BigInt.asIntN(64, (total ?? 0n) + BigInt(amount!) * unit[2]);
  }
  return total;
}
