import type ts from "typescript";
import type { Crd, KindDefinition } from "../../../src/crd/crd.js";
import type { Conversion } from "../../../src/handlers/webhooks/define.js";
import type { Operator } from "../../../src/index.js";
import { valuesSchema } from "../../../src/schema/nodes.js";
import type { Schema } from "../../../src/schema/schema.js";
import { missingRoutes } from "../../../src/webhooks/routes.js";
import { emitKind } from "../../emit/index.js";
import { kindFile } from "../../model/layout.js";
import { kindKey } from "../../output/lock.js";
import { counted } from "../../words.js";
import { changeFinding, successorOf, type CrdChange } from "../crd-changes.js";
import { finding, type Finding } from "../findings.js";
import { presenceAt, type Payload, type Presence } from "./payloads.js";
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
  /** The status fields that it writes. */
  readonly written: WrittenFields;
  /** The objects that it applies, creates or patches, and those that its webhooks return. */
  readonly sent: readonly Sent[];
  readonly isConverted: boolean;
}

interface Sent {
  readonly form: Payload["form"];
  readonly at: (path: readonly string[]) => Presence;
}

/** Judges changes to CRDs for one operator: what breaks it is an error, and the rest are warnings. */
export async function operatorFindings(
  file: string,
  operator: Operator,
  before: readonly Crd[],
  after: readonly Crd[],
  changes: readonly CrdChange[],
): Promise<Finding[]> {
  const { handlers, indices, webhooks } = operator["~definition"];
  const project = new Project(file);
  const program = project.compile();
  const checker = program.getTypeChecker();
  const { files, literals } = generatedUsage(program);
  for (const generated of files.keys()) project.requireRuntimeTypes(generated);
  const conversions = [...(webhooks?.conversions.values() ?? [])].flat();
  const owned = handlers.flatMap(({ owns }) => owns);
  const declared = new Set(
    [
      ...[...handlers, ...indices, ...(webhooks?.admissions ?? []), ...conversions].map(({ kind }) => kind),
      ...handlers.flatMap(({ reads }) => reads),
      ...conversions.map(({ to }) => to),
      ...owned,
    ].map(kindKey),
  );

  const used = before.flatMap((crd) =>
    crd.versions.flatMap(({ name: version, definition }): UsedKind[] => {
      const key = kindKey(definition);
      const [generated, writes] =
        [...files].find(([name]) => name.endsWith(`/${kindFile(definition)}`)) ?? [];
      const payloads = [
        ...(writes?.payloads ?? []),
        ...(literals.get(`${definition.apiVersion}/${definition.kind}`) ?? []),
      ];
      if (generated === undefined && !declared.has(key) && payloads.length === 0) return [];
      // A child that is made out of the compiler's sight, as from a template, may have any field.
      if (payloads.length === 0 && owned.some((kind) => kindKey(kind) === key))
        payloads.push({ type: checker.getAnyType(), isChecked: false, form: "whole" });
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
          written: new Set([...(writes?.status ?? []), ...into]),
          sent: payloads.map((payload) => ({
            form: payload.form,
            at: (path) => presenceAt(checker, payload, path),
          })),
          isConverted: webhooks?.conversions.has(crd.name) ?? false,
        },
      ];
    }),
  );

  const judged = changes.map((change) => {
    const affected = used.filter(
      ({ crd, version }) => crd === change.crd && version === (change.version ?? version),
    );
    return changeFinding(
      change,
      affected.some((kind) => breaks(change, kind)),
    );
  });
  const unconvertible = after.flatMap((crd) =>
    missingConversions(crd, before, webhooks?.conversions.get(crd.name)),
  );
  if (used.length > 0) return [...(await typeFindings(project, file, used)), ...unconvertible, ...judged];
  return [finding("warning", { file }, { message: "the operator uses none of the old CRDs" }), ...judged];
}

/** The server sends the operator's webhook every version that is served or stored, a new one included. */
function missingConversions(
  crd: Crd,
  before: readonly Crd[],
  conversions: readonly Conversion[] | undefined,
): Finding[] {
  const inUse = ({ versions }: Crd): string[] =>
    versions
      .filter(({ served, storage }) => served || storage)
      .map(({ definition }) => definition.apiVersion);
  const old = before.find(({ name }) => name === crd.name);
  if (!conversions || !old || inUse(crd).every((version) => inUse(old).includes(version))) return [];
  const message = missingRoutes(crd.name, conversions, inUse(crd));
  if (message === undefined) return [];
  const details = {
    kind: crd.kind,
    name: crd.name,
    rule: "conversion",
    breaks: ["readers", "writers"] as const,
    message,
  };
  return [finding("error", crd.document.placeOf(["spec", "versions"]), details)];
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

/** A change to one of these may be harmless, but nothing can show that it is for the values that the operator writes. */
const undecidable = new Set(["cel", "pattern", "allOf", "anyOf", "oneOf", "not"]);

function breaks(change: CrdChange, kind: UsedKind): boolean {
  const { path, rule, certain } = change;
  if (rule === "conversion") return kind.isConverted && change.message.includes("to None");
  if (path === undefined) return certain && !harmlessToOperators.has(rule);
  // Without the types to check against, any breaking change has to count.
  if (kind.file === undefined && certain) return true;
  if (!change.breaks.includes("writers") || rule === "default" || !(certain || undecidable.has(rule)))
    return false;
  return (
    breaksStatus(path, rule, kind.written) || kind.sent.some((payload) => breaksPayload(path, rule, payload))
  );
}

function breaksPayload(path: readonly string[], rule: string, { form, at }: Sent): boolean {
  const presence = at(path);
  if (rule === "required") {
    const parent = at(path.slice(0, -1));
    // A type of which nothing is known may lack the field as well as have it.
    const isUnknown = presence === "unseen" && at([...path.slice(0, -1), "(no such field)"]) === "unseen";
    return form === "whole" && parent !== "absent" && (presence === "absent" || isUnknown);
  }
  // A field too many is a type error only in a literal, so a removed one counts wherever it comes from.
  return presence === "unseen" || (presence === "checked" && (rule === "removed" || !shownByTypes.has(rule)));
}

function breaksStatus(path: readonly string[], rule: string, written: WrittenFields): boolean {
  const [top, field, ...deeper] = path;
  // A write to the status runs the rules of the root too.
  if (written.size === 0 || (top !== undefined && top !== "status")) return false;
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
