import { isRecord } from "../../base/json.js";
import type { Problem } from "../problem.js";
import { inspectEach } from "../structure/find.js";
import { under } from "../structure/structure.js";
import { letterFirstDnsLabel, pathSegment } from "./names.js";
import { metadataProblem, objectMetaProblems } from "./object-meta.js";

const typeFields = [
  ["apiVersion", (text: string) => /^[^/]*\/?[^/]*$/.test(text), "a version, or group/version"],
  [
    "kind",
    (text: string) => letterFirstDnsLabel.test(text.toLowerCase()),
    "a kind's name, such as ConfigMap",
  ],
] as const;

/** Problems with the `apiVersion`, `kind` and `metadata` of embedded resources. */
export const embeddedProblems = inspectEach(
  (schema) => schema.embedded === true,
  (_, resource, path) => {
    if (!isRecord(resource)) return [];
    const problems: Problem[] = under(
      ["metadata"],
      objectMetaProblems(resource.metadata, { name: pathSegment, namespaced: true }),
    );
    for (const [field, test, expected] of typeFields) {
      const value = resource[field];
      if (value === undefined)
        problems.push(metadataProblem([field], "is required in an embedded resource: set it"));
      else if (typeof value !== "string")
        problems.push({ path: [field], rule: "type", message: "must be a string" });
      else if (value === "" || !test(value)) problems.push(metadataProblem([field], `must be ${expected}`));
    }
    return under(path, problems);
  },
);
