import { valueAt } from "../base/json.js";
import type { Descriptor } from "./kind.js";
import type { Problem } from "./problem.js";
import { isInt64 } from "./structure/types.js";

const maxReplicas = 2 ** 31 - 1;

/** The scale subresource bounds its two counts, whatever their schema says. */
export function replicaProblems({ replicaPaths = [] }: Descriptor, object: unknown): Problem[] {
  return replicaPaths.flatMap((text) => {
    const path = text.split(".").slice(1);
    const count = valueAt(object, path) ?? 0;
    const fits = isInt64(count) && count >= 0 && count <= maxReplicas;
    return fits
      ? []
      : [
          {
            path,
            rule: "scale",
            message: `is a number of replicas, so it must be an integer from 0 to ${maxReplicas}`,
          },
        ];
  });
}
