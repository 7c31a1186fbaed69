/** `secret-key_ref` → `SecretKeyRef`. Anything but ASCII letters and digits only separates words. */
export function pascalCase(text: string): string {
  return text
    .split(/[^A-Za-z0-9]+/)
    .map((word) => word.charAt(0).toUpperCase() + word.slice(1))
    .join("");
}

/** What to call one item of a list or map with this name. */
export function singular(word: string): string {
  if (/[^aeiou]ies$/.test(word)) return word.replace(/ies$/, "y");
  if (/(ss|x|ch|sh|[aA]lias|[sS]tatus)es$/.test(word)) return word.slice(0, -2);
  return /.[^siu]s$/.test(word) ? word.slice(0, -1) : word;
}

/** What a generated file imports, and the globals that it or a compiler's output needs. */
const reserved = [
  ...["Resource", "StatusBuilder", "ConditionsBuilder", "Descriptor", "Schema", "ObjectMeta", "ClusterMeta"],
  ...["Exact", "FieldValue", "Value", "Date", "Uint8Array", "Object", "Array", "Promise", "Symbol"],
];

/** Hands out the names of one file. Each comes with its `Input` twin, whether that is used or not. */
export class Names {
  private readonly taken = new Set(reserved);

  /** The first candidate that is free, or else the first with a number. */
  claim(...candidates: [string, ...string[]]): string {
    const isFree = (name: string): boolean =>
      /^[A-Z]/.test(name) && !this.taken.has(name) && !this.taken.has(`${name}Input`);
    let name = candidates.find(isFree);
    const stem = /^[A-Z]/.test(candidates[0]) ? candidates[0] : `Type${candidates[0]}`;
    for (let count = 2; name === undefined; count++) if (isFree(stem + count)) name = stem + count;
    this.taken.add(name).add(`${name}Input`);
    return name;
  }
}
