import type ts from "typescript";
import type { Crd, KindDefinition } from "../../../src/crd/crd.js";
import type { Operator } from "../../../src/index.js";
import { valuesSchema } from "../../../src/schema/nodes.js";
import type { Schema } from "../../../src/schema/schema.js";
import { emitKind } from "../../emit/index.js";
import { kindFile } from "../../model/layout.js";
import { kindKey } from "../../output/lock.js";
import { counted } from "../../words.js";
import { changeFinding, successorOf, type CrdChange } from "../crd-changes.js";
import { finding, type Finding } from "../findings.js";
import { Project, typeProblems } from "./project.js";
import { anyField, generatedUsage, type WrittenFields } from "./usage.js";

/** One version of a CRD that the operator uses. */
interface UsedKind {
  readonly crd: Crd;
  readonly version: string;
  readonly before: KindDefinition;
  readonly after: KindDefinition | undefined;
  /** Its generated file. Undefined if the class comes compiled, from a package. */
  readonly file: string | undefined;
  readonly written: WrittenFields;
}

/** Judges changes to CRDs for one operator: what breaks it is an error, and the rest are warnings. */
export async function operatorFindings(
  file: string,
  operator: Operator,
  before: readonly Crd[],
  after: readonly Crd[],
  changes: readonly CrdChange[],
): Promise<Finding[]> {
  const { handlers, indices } = operator["~definition"];
  const project = new Project(file);
  const usage = generatedUsage(project.compile());
  for (const generated of usage.keys()) project.requireRuntimeTypes(generated);
  const watched = new Set([...handlers, ...indices].map(({ kind }) => kindKey(kind)));

  const used = before.flatMap((crd) =>
    crd.versions.flatMap(({ name: version, definition }): UsedKind[] => {
      const key = kindKey(definition);
      const [generated, written = []] =
        [...usage].find(([name]) => name.endsWith(`/${kindFile(definition)}`)) ?? [];
      if (generated === undefined && !watched.has(key)) return [];
      const into = handlers.flatMap(({ kind, into }) =>
        kindKey(kind) === key && into !== undefined ? [into] : [],
      );
      const next = successorOf(crd, after)?.versions.find(({ name, served }) => name === version && served);
      return [
        {
          crd,
          version,
          before: definition,
          after: next?.definition,
          file: generated,
          written: new Set([...written, ...into]),
        },
      ];
    }),
  );

  const judged = changes.map((change) => {
    const affected = used.filter(
      ({ crd, version }) => crd === change.crd && version === (change.version ?? version),
    );
    return changeFinding(change, change.certain && affected.some((kind) => breaks(change, kind)));
  });
  if (used.length > 0) return [...(await typeFindings(project, file, used)), ...judged];
  return [finding("warning", { file }, { message: "the operator uses none of the old CRDs" }), ...judged];
}

/** The runtime asks the cluster about subresources, and uses no selectable fields. */
const harmlessToOperators = new Set([
  "statusSubresource",
  "scaleSubresource",
  "selectableFields",
  "storedVersion",
]);

/** The compiler knows whether the code really writes a value that these rule out. */
const shownByTypes = new Set(["removed", "required", "enum", "nullable"]);

function breaks({ path, rule, breaks: sides }: CrdChange, { file, written }: UsedKind): boolean {
  if (path === undefined) return !harmlessToOperators.has(rule);
  // Without the types to check against, any breaking change has to count.
  if (file === undefined) return true;

  const [top, field, ...deeper] = path;
  if (top !== "status" || !sides.includes("writers") || written.size === 0 || rule === "default")
    return false;
  if (field === undefined || field === "*") return true;
  const isWritten = written.has(field) || written.has(anyField);
  if (deeper.length > 0) return isWritten && !shownByTypes.has(rule);
  // A result holds only some fields, so no type can ask for a required one.
  if (rule === "required") return !written.has(field);
  return rule === "removed" ? written.has(field) : isWritten && !shownByTypes.has(rule);
}

/** The lines that compile against the old types and not against the new, whichever of them is on disk. */
async function typeFindings(project: Project, entry: string, used: readonly UsedKind[]): Promise<Finding[]> {
  const compileAgainst = async (side: "before" | "after"): Promise<ts.Program> => {
    const texts = new Map<string, string>();
    for (const kind of used) {
      // A version that is gone has its own finding, and would only bury the others under compiler errors.
      const definition = kind.after?.kind === kind.before.kind ? kind[side] : kind.before;
      if (!kind.file || !definition) continue;
      const schema = withEmptyObjectsClosed(definition.schema);
      texts.set(kind.file, await emitKind({ ...definition, schema }, (text) => Promise.resolve(text)));
    }
    return project.compile(texts);
  };
  const existing = typeProblems(await compileAgainst("before"));
  const known = new Set(existing.map(({ id }) => id));
  const broken = typeProblems(await compileAgainst("after")).filter(({ id }) => !known.has(id));

  const findings = broken.map(({ place, message }) =>
    finding("error", place, { rule: "types", message: `does not compile against the new CRDs: ${message}` }),
  );
  if (existing.length === 0) return findings;
  const message = `the old CRDs already give ${counted(existing.length, "type error")}, which may hide new ones; the first: ${existing[0]?.message}`;
  return [...findings, finding("warning", existing[0]?.place ?? { file: entry }, { rule: "types", message })];
}

/**
 * An object without fields is typed as a map of `never`, from which any key can be read. With a field that no code
 * uses, reading one that was removed fails as it does on other objects.
 */
function withEmptyObjectsClosed(schema: Schema): Schema {
  const { type, items, properties = {}, additionalProperties, preserveUnknown } = schema;
  const values = valuesSchema(schema);
  if (items) return { ...schema, items: withEmptyObjectsClosed(items) };
  if (values) return { ...schema, additionalProperties: withEmptyObjectsClosed(values) };
  const fields = Object.entries(properties).map(
    ([name, field]) => [name, withEmptyObjectsClosed(field)] as const,
  );
  if (fields.length > 0) return { ...schema, properties: Object.fromEntries(fields) };
  const isEmpty = type === "object" && !additionalProperties && !preserveUnknown;
  return isEmpty ? { ...schema, properties: { "(no fields)": { type: "boolean" } } } : schema;
}
