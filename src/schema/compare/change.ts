export type Side = "readers" | "writers";

/** One way in which a new schema can break programs that were written for the old one. */
export interface SchemaChange {
  /** Property names, `[]` for a list's items and `*` for a map's values. */
  readonly path: string[];
  /** The schema keyword that changed, or `removed` or `added` for a field, or `cel`. */
  readonly rule: string;
  /** Writers may have a value refused, pruned or understood otherwise. Readers may get one they do not expect. */
  readonly breaks: Side[];
  /** False if it cannot be judged from the schemas alone, which makes it a warning. */
  readonly certain: boolean;
  readonly message: string;
}

/** A change to the node at hand. */
export type NodeChange = Omit<SchemaChange, "path">;

export function breaks(sides: Side[], rule: string, message: string): NodeChange {
  return { rule, breaks: sides, certain: true, message };
}

export function mayBreak(sides: Side[], rule: string, message: string): NodeChange {
  return { rule, breaks: sides, certain: false, message };
}

export function quoted(values: readonly unknown[]): string {
  return values.map((value) => JSON.stringify(value)).join(", ");
}
