import type { CelInput, CelMap, CelValue } from "@bufbuild/cel";
import { cel } from "../libraries.js";
import { fail } from "./errors.js";

/**
 * A value of one of Kubernetes' own CEL types, such as a quantity. The methods of a subclass are those
 * that rules can call, under the same names.
 */
export abstract class Opaque {
  /** Equal values of a type have equal identities. */
  abstract readonly identity: unknown;
}

/** The library has no way to add a type, so each such value travels as an empty map that stands for it. */
const contents = new WeakMap<object, Opaque>();

export function box(value: CelInput | Opaque): CelInput {
  if (!(value instanceof Opaque)) return value;
  const standIn: CelMap = cel().celMap(new Map());
  contents.set(standIn, value);
  return standIn;
}

export function unbox(value: CelValue): CelValue | Opaque {
  return contents.get(value as object) ?? value;
}

export class Optional extends Opaque {
  /** Undefined for `optional.none()`. */
  constructor(readonly identity: CelValue | undefined) {
    super();
  }

  hasValue(): boolean {
    return this.identity !== undefined;
  }

  value(): CelValue {
    return this.identity === undefined ? fail("it takes the value of an empty optional") : this.identity;
  }
}

export function optional(value: CelInput | undefined): CelInput {
  return box(new Optional(value as CelValue | undefined));
}
