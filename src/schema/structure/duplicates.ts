import { isList } from "../../base/json.js";
import { itemIdentity } from "../nodes.js";
import type { Problem } from "../problem.js";
import { inspectEach } from "./find.js";

/** The repeated items of set lists and map lists. */
export const duplicateItems = inspectEach(
  (schema) => schema.listType === "set" || schema.listType === "map",
  (schema, list, path) => {
    if (!isList(list) || list.length < 2) return [];
    const problems: Problem[] = [];
    const firstSeen = new Map<string, number>();
    const what =
      schema.listType === "map" ? `has the same ${schema.listMapKeys?.join(" and ")} as` : "repeats";
    for (const [position, item] of list.entries()) {
      const identity = itemIdentity(schema, item);
      const first = firstSeen.get(identity);
      if (first === undefined) firstSeen.set(identity, position);
      else
        problems.push({
          path: [...path, position],
          rule: "listType",
          message: `${what} item ${first}: keep only one of them`,
        });
    }
    return problems;
  },
);
