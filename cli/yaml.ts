import { dump } from "js-yaml";

/** Objects as one YAML stream, without anchors or folded lines. */
export function toYaml(objects: readonly unknown[]): string {
  return objects.map((object) => dump(object, { noRefs: true, lineWidth: -1 })).join("---\n");
}
