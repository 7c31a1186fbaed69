/** The type of a CEL expression. A name of one capital letter is a type variable. */
export interface Type {
  readonly name: string;
  readonly parameters: readonly Type[];
  /** Of an object. Two objects have the same type only if they are at the same place in the schema. */
  readonly fields?: ReadonlyMap<string, Type>;
}

export const typeOf = (name: string, ...parameters: Type[]): Type => ({ name, parameters });
export const dyn = typeOf("dyn");

const isVariable = ({ name }: Type): boolean => /^[A-Z]$/.test(name);
const isOpen = (type: Type): boolean => type.name === "dyn" || isVariable(type);
const neverNull = new Set(["bool", "bytes", "double", "int", "uint", "string", "list", "map", "type"]);

/** Reads types as `formatType` writes them, with commas between. */
export function parseTypes(text: string): Type[] {
  const open: Type[][] = [[]];
  for (const [, name, opens] of text.matchAll(/(\w+)(<)?|>/g)) {
    const parameters: Type[] = [];
    if (name) open.at(-1)!.push({ name, parameters });
    else open.pop();
    if (opens) open.push(parameters);
  }
  return open[0]!;
}

/** `map<string, list<int>>` */
export function formatType(type: Type): string {
  if (isVariable(type)) return "dyn";
  return type.parameters.length > 0
    ? `${type.name}<${type.parameters.map(formatType).join(", ")}>`
    : type.name;
}

/** Whether they are one type, but for their parameters. */
function alike(a: Type, b: Type): boolean {
  return isVariable(a) || a.fields ? a === b : a.name === b.name;
}

export function sameType(a: Type, b: Type): boolean {
  return (
    alike(a, b) && (a.name === "type" || a.parameters.every((each, i) => sameType(each, b.parameters[i]!)))
  );
}

function covers(a: Type, b: Type): boolean {
  return isOpen(a) || (alike(a, b) && a.parameters.every((each, i) => covers(each, b.parameters[i]!)));
}

export const moreGeneral = (a: Type, b: Type): Type => (covers(a, b) ? a : b);

/** The types with variables of their own, for one use of a generic function. */
export function withFreshVariables(types: readonly Type[]): Type[] {
  const fresh = new Map<string, Type>();
  const renew = (type: Type): Type => {
    if (!isVariable(type)) return typeOf(type.name, ...type.parameters.map(renew));
    if (!fresh.has(type.name)) fresh.set(type.name, typeOf(type.name));
    return fresh.get(type.name)!;
  };
  return types.map(renew);
}

/** What the type variables of one expression have turned out to be. */
export class Inference {
  #bound = new Map<Type, Type>();

  /** Whether each type fits the other in its position. Variables are bound only if all do. */
  fit(given: readonly Type[], wanted: readonly Type[]): boolean {
    const before = new Map(this.#bound);
    const fits = given.length === wanted.length && given.every((type, i) => this.#unify(type, wanted[i]!));
    if (!fits) this.#bound = before;
    return fits;
  }

  /** The type with what is known of its variables. The others stay, or become `unknown`. */
  resolve(type: Type, unknown?: Type): Type {
    const bound = this.#bound.get(type);
    if (bound) return this.resolve(bound, unknown);
    if (isVariable(type)) return unknown ?? type;
    if (type.parameters.length === 0) return type;
    return typeOf(type.name, ...type.parameters.map((parameter) => this.resolve(parameter, unknown)));
  }

  #unify(a: Type, b: Type): boolean {
    if (isVariable(b)) return this.#bind(b, a);
    if (isVariable(a)) return this.#bind(a, b);
    if (a.name === "dyn" || b.name === "dyn") return true;
    if (a.name === "null" || b.name === "null") return !neverNull.has(a.name) && !neverNull.has(b.name);
    return alike(a, b) && a.parameters.every((parameter, i) => this.#unify(parameter, b.parameters[i]!));
  }

  #bind(variable: Type, type: Type): boolean {
    const bound = this.#bound.get(variable);
    if (this.resolve(type) === this.resolve(variable)) return true;
    if (bound && !this.#unify(type, bound)) return false;
    const general = bound ? moreGeneral(type, bound) : type;
    const hasIt = (part: Type): boolean => part === variable || part.parameters.some(hasIt);
    if (hasIt(this.resolve(general))) return bound !== undefined;
    this.#bound.set(variable, general);
    return true;
  }
}
