import type { CelFunc, CelInput, CelList, CelMap, CelType, CelValue } from "@bufbuild/cel";
import { cel } from "../../libraries.js";
import { box, Opaque, unbox } from "../opaque.js";

interface Types {
  any: CelValue;
  bool: boolean;
  int: bigint;
  string: string;
  list: CelList;
  map: CelMap;
}
type TypeName = keyof Types;
type Values<Names extends readonly TypeName[]> = { [Position in keyof Names]: Types[Names[Position]] };
type Result = CelInput | Opaque;
type Untyped = (...args: unknown[]) => Result;

function celType(name: TypeName): CelType {
  const { CelScalar, listType, mapType } = cel();
  const { DYN, BOOL, INT, STRING } = CelScalar;
  return { any: DYN, bool: BOOL, int: INT, string: STRING, list: listType(DYN), map: mapType(DYN, DYN) }[
    name
  ];
}

/** One overload of `name(a, b)`. It replaces the library's own, if that has the same parameters. */
export function func<const Names extends readonly TypeName[]>(
  name: string,
  parameters: Names,
  run: (...args: Values<Names>) => Result,
): CelFunc {
  return cel().celFunc(name, parameters.map(celType), celType("any"), (...args: unknown[]) =>
    box((run as unknown as Untyped)(...args)),
  );
}

/** One overload of `a.name(b)`. The target is the first parameter. */
export function method<const Names extends readonly [TypeName, ...TypeName[]]>(
  name: string,
  parameters: Names,
  run: (...args: Values<Names>) => Result,
): CelFunc {
  const [target, ...rest] = parameters.map(celType);
  return cel().celMethod(name, target!, rest, celType("any"), function (...args: unknown[]) {
    return box((run as unknown as Untyped)(this, ...args));
  });
}

/** Makes each method of a class callable from rules, on whichever opaque value has a method of that name. */
export function methodsOf({ prototype }: { prototype: Opaque }): CelFunc[] {
  const methodOf = (target: unknown, name: string): Untyped => (target as Record<string, Untyped>)[name]!;
  const names = Object.getOwnPropertyNames(prototype).filter((name) => name !== "constructor");
  return names.map((name) => {
    const parameters = Array<"any">(methodOf(prototype, name).length).fill("any");
    return method(name, ["map", ...parameters], (boxed, ...args) => {
      const target = unbox(boxed);
      if (!(target instanceof Opaque)) throw new Error(`${name} is not a method of maps`);
      return methodOf(target, name).apply(target, args.map(unbox));
    });
  });
}
