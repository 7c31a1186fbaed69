import { Opaque } from "../opaque.js";

/** The comparisons that quantities and versions share. */
export abstract class Ordered extends Opaque {
  abstract compareTo(other: this): bigint;

  isGreaterThan(other: this): boolean {
    return this.compareTo(other) > 0n;
  }

  isLessThan(other: this): boolean {
    return this.compareTo(other) < 0n;
  }
}

export function compare<T extends bigint | number | string>(a: T, b: T): bigint {
  return a < b ? -1n : a > b ? 1n : 0n;
}
