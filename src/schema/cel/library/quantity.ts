import type { CelFunc } from "@bufbuild/cel";
import { fail } from "../errors.js";
import { unbox } from "../opaque.js";
import { func, methodsOf } from "./declare.js";
import { compare, Ordered } from "./ordered.js";

const billion = 10n ** 9n;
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

function parseQuantity(text: string): Quantity | undefined {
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
  return new Quantity(sign === "-" ? -nanos : nanos, scale >= 0 && digits.length <= maxDigits);
}

class Quantity extends Ordered {
  constructor(
    /** In billionths, the finest unit that a quantity has. */
    readonly identity: bigint,
    /** The server goes by how a quantity was written: `1000m` and `1.0` are not integers to it. */
    readonly writtenAsInteger: boolean,
  ) {
    super();
  }

  compareTo(other: Quantity): bigint {
    return compare(this.identity, other.identity);
  }

  isInteger(): boolean {
    const value = this.identity / billion;
    return this.writtenAsInteger && BigInt.asIntN(64, value) === value;
  }

  asInteger(): bigint {
    return this.isInteger() ? this.identity / billion : fail("a quantity is not an integer");
  }

  asApproximateFloat(): number {
    return Number(this.identity) / 1e9;
  }

  add(other: Quantity | bigint): Quantity {
    return this.#plus(other, 1n);
  }

  sub(other: Quantity | bigint): Quantity {
    return this.#plus(other, -1n);
  }

  #plus(term: Quantity | bigint, sign: bigint): Quantity {
    const other = typeof term === "bigint" ? new Quantity(term * billion, true) : term;
    return new Quantity(
      this.identity + sign * other.identity,
      this.writtenAsInteger && other.writtenAsInteger,
    );
  }
}

export function quantityFunctions(): CelFunc[] {
  return [
    func("quantity", ["string"], (text) => parseQuantity(text) ?? fail("a string is not a quantity")),
    func("isQuantity", ["string"], (text) => parseQuantity(text) !== undefined),
    func("sign", ["map"], (quantity) => compare((unbox(quantity) as Quantity).identity, 0n)),
    ...methodsOf(Ordered),
    ...methodsOf(Quantity),
  ];
}
