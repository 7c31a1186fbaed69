import { formatSchemaPath } from "../schema/problem.js";

/** What a CRD cannot say, or the API server would refuse. Each reason starts with its path. */
export class Refusal extends TypeError {
  constructor(readonly reasons: readonly string[]) {
    super(reasons.join("\n"));
  }
}

/** Property names, `[]` for a list's items and `*` for a map's values. */
export type Steps = readonly string[];

export function refuse(steps: Steps, reason: string): never {
  throw new Refusal([`${formatSchemaPath(steps) || "the schema"} ${reason}`]);
}

/** Like `map`, but it goes on after a refusal, so that one run tells of them all. */
export function mapAll<Item, Result>(items: readonly Item[], map: (item: Item) => Result): Result[] {
  const reasons: string[] = [];
  const results = items.flatMap((item) => {
    try {
      return [map(item)];
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      reasons.push(...error.reasons);
      return [];
    }
  });
  if (reasons.length > 0) throw new Refusal([...new Set(reasons)]);
  return results;
}
