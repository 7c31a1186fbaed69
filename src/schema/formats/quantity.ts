export const billion = 10n ** 9n;
const maxInt64 = 2n ** 63n - 1n;
const form = /^([+-]?)0*(\d*)(?:\.(\d*))?(?:([KMGTPE])i|[eE]([+-]?\d+)|([numkMGTPE]?))$/;
const exponents: Readonly<Record<string, number>> = {
  n: -9,
  u: -6,
  m: -3,
  k: 3,
  M: 6,
  G: 9,
  T: 12,
  P: 15,
  E: 18,
};

export interface ParsedQuantity {
  /** In billionths, the finest unit that a quantity has. */
  readonly nanos: bigint;
  /** The server goes by how a quantity was written: `1000m` and `1.0` are not integers to it. */
  readonly writtenAsInteger: boolean;
}

export function isQuantity(text: string): boolean {
  return text !== "" && form.test(text);
}

/** Reads text such as `500m` or `1.5Gi`. @throws If its exponent is too large to work with. */
export function parseQuantity(text: string): ParsedQuantity | undefined {
  const match = text === "" ? null : form.exec(text);
  if (!match) return undefined;
  const [, sign, whole, fraction = "", binarySuffix, power, suffix = ""] = match;
  const digits = (whole || "0") + fraction;
  const bits = binarySuffix ? 10 * ("KMGTPE".indexOf(binarySuffix) + 1) : 0;
  const scale = Number(power ?? exponents[suffix] ?? 0) - fraction.length;
  if (Math.abs(scale) > 1000) throw new Error("The exponent is too large to work with.");

  const numerator = (BigInt(digits) << BigInt(bits)) * billion * 10n ** BigInt(Math.max(scale, 0));
  const denominator = 10n ** BigInt(Math.max(-scale, 0));
  const roundedUp = (numerator + denominator - 1n) / denominator;
  const nanos = binarySuffix && roundedUp > maxInt64 * billion ? maxInt64 * billion : roundedUp;
  const maxDigits = binarySuffix ? 14 - 0.3 * bits : 18;
  return { nanos: sign === "-" ? -nanos : nanos, writtenAsInteger: scale >= 0 && digits.length <= maxDigits };
}
