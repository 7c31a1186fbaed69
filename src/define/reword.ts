import { valueAt } from "../base/json.js";
import { formatPath, formatSchemaPath, type Path, type Problem } from "../schema/problem.js";

const inZod: readonly (readonly [RegExp, string])[] = [
  [/\b(a|a lower) max(Items|Length)\b/g, "$1 .max()"],
  [/\b(a|a lower) maxProperties\b/g, "$1 keyCount(…, { max })"],
  [/x-kubernetes-list-type: map/g, "listMap()"],
  [/; give the field one,/, "; use freeForm() in place of anyJson(),"],
];

/** A problem of the CRD, in terms of what its author wrote. */
export function reword({ path, message }: Problem, crd: object): string {
  const advice = inZod.reduce((text, [yaml, zod]) => text.replace(yaml, zod), message);
  const start = path.indexOf("openAPIV3Schema") + 1;
  if (start === 0) return `${optionAt(path)} ${advice}`;

  const steps: string[] = [];
  let end = start;
  while (end < path.length) {
    if (path[end] === "properties" && end + 1 < path.length) steps.push(String(path[++end]));
    else if (path[end] === "items") steps.push("[]");
    else if (path[end] === "additionalProperties") steps.push("*");
    else break;
    end++;
  }
  const subject = formatSchemaPath(steps) || "the whole object";
  const [keyword, ...rest] = path.slice(end);
  if (keyword === undefined) return `${subject} ${advice}`;
  if (keyword === "default")
    return `${subject} has a default ${rest.length > 0 ? `whose ${formatPath(rest)}` : "that"} ${advice}`;
  if (keyword === "x-kubernetes-list-map-keys") return `${subject} has a listMap() key that ${advice}`;
  if (keyword !== "x-kubernetes-validations") return `${subject} has a ${keyword} that ${advice}`;
  if (rest.length === 0) return `${subject} has rules, which ${advice}`;
  const rule = String(valueAt(crd, [...path.slice(0, end + 2), "rule"])).replace(/\s+/g, " ");
  return `${subject} has the rule \`${rule}\`, ${rest[1] === "rule" ? "which" : `whose ${rest[1]}`} ${advice}`;
}

function optionAt(path: Path): string {
  const option = formatPath(path).replace(
    /^(metadata|spec\.names|spec\.versions\[\d+\](\.subresources)?|spec)\./,
    "",
  );
  if (option === "name" && path[0] === "spec") return "version";
  return option.replace("additionalPrinterColumns", "columns").replace("deprecationWarning", "deprecated");
}
