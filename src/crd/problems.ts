import { valueAt } from "../base/json.js";
import type { Problem } from "../schema/problem.js";
import type { Crd } from "./crd.js";
import { installProblems } from "./installable.js";

/** What the API server would refuse in a CRD, or drop from it, although its meaning is clear enough for `gen`. */
export function crdProblems({ document, unknownFields }: Crd): Problem[] {
  // A later Kubernetes may have the function, so such a rule is left to the server.
  const refusals = installProblems(document.value).filter(({ rule }) => rule !== "celFunction");
  return [...refusals, ...unknownFields];
}

export function nameProblems({ name, document }: Crd): Problem[] {
  const path = ["metadata", "name"];
  if (valueAt(document.value, path) === name) return [];
  return [{ path, rule: "metadata", message: `must be ${name}, the plural and the group` }];
}
