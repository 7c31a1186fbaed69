import type { CelFunc } from "@bufbuild/cel";
import { billion, isQuantity, parseQuantity } from "../../formats/quantity.js";
import { fail } from "../errors.js";
import { unbox } from "../opaque.js";
import { func, methodsOf } from "./declare.js";
import { compare, Ordered } from "./ordered.js";

function quantityOf(text: string): Quantity {
  const { nanos, writtenAsInteger } = parseQuantity(text) ?? fail("a string is not a quantity");
  return new Quantity(nanos, writtenAsInteger);
}

class Quantity extends Ordered {
  constructor(
    readonly identity: bigint,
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
    func("quantity", ["string"], quantityOf),
    func("isQuantity", ["string"], isQuantity),
    func("sign", ["map"], (quantity) => compare((unbox(quantity) as Quantity).identity, 0n)),
    ...methodsOf(Ordered),
    ...methodsOf(Quantity),
  ];
}
