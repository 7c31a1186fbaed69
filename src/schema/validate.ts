import { isRecord, jsonEqual } from "../base/json.js";
import { asDecodedByGo } from "./built-in.js";
import { ruleProblems, statusRuleProblems } from "./cel/index.js";
import { withDefaults } from "./defaults.js";
import type { Descriptor } from "./kind.js";
import { embeddedProblems } from "./metadata/embedded.js";
import { identityProblems, withGeneratedName } from "./metadata/identity.js";
import { fieldSchema, presentKeys } from "./nodes.js";
import type { Path, Problem } from "./problem.js";
import { type Change, isUntouched } from "./ratchet.js";
import type { Schema } from "./schema.js";
import type { StructureProblem } from "./structure/alternatives.js";
import { duplicateItems } from "./structure/duplicates.js";
import { structureProblems, under } from "./structure/structure.js";
import { wrongTypeMessage } from "./structure/types.js";
import { unknownFields } from "./structure/unknown-fields.js";

type Fields = Readonly<Record<string, unknown>>;

export interface ValidateOptions {
  /** The stored object that the value replaces. Default: none, so the value is checked as a create. */
  readonly old?: unknown;
  /** Check a write to `/status`, which takes nothing from the value but its status. Default: the whole value. */
  readonly subresource?: "status";
}

/**
 * Why the API server would refuse a value or prune part of it; empty if it would do neither.
 *
 * A kind with the status subresource takes two writes to store a whole value, and both are checked:
 * a status is never passed just because the first write would ignore it.
 */
export function validateObject(
  descriptor: Descriptor,
  value: unknown,
  options: ValidateOptions = {},
): Problem[] {
  if (!isRecord(value))
    return [{ path: [], rule: "type", message: wrongTypeMessage({ type: "object" }, value) }];
  const schema = descriptor.builtIn ? asDecodedByGo(descriptor.schema) : descriptor.schema;
  const old = isRecord(options.old) ? options.old : undefined;
  if (options.subresource === "status") return statusWriteProblems(schema, value, old);

  const mainWrite = (object: Fields): Problem[] => [
    ...identityProblems(descriptor, object, old),
    ...mainWriteProblems(schema, withGeneratedName(object), old),
  ];
  if (!descriptor.statusSubresource) return mainWrite(value);

  const afterMainWrite = withStatus(value, old?.status);
  if (!writesStatus(value, old)) return mainWrite(afterMainWrite);
  const problems = jsonEqual(afterMainWrite, old) ? [] : mainWrite(afterMainWrite);
  const statusProblems = statusWriteProblems(schema, value, withGeneratedName(afterMainWrite));
  return [
    ...problems,
    ...statusProblems.filter((problem) => !problems.some((seen) => jsonEqual(seen, problem))),
  ];
}

function withStatus(object: Fields, status: unknown): Fields {
  return { ...object, status };
}

/** Tools that print manifests leave `status: {}` in them, which asks for nothing. */
function writesStatus({ status }: Fields, old: Fields | undefined): boolean {
  if (status === undefined || status === null || jsonEqual(status, old?.status)) return false;
  return old !== undefined || !isRecord(status) || presentKeys(status).length > 0;
}

function mainWriteProblems(schema: Schema, object: Fields, stored: Fields | undefined): Problem[] {
  const value = withDefaults(schema, object);
  const old = stored && withDefaults(schema, stored);
  const problems = [
    ...unknownFields(schema, value, [], true),
    ...withoutExcused(structureProblems(schema, value), old && { schema, value, old }),
    // The root's own metadata has been checked, by stricter rules.
    ...embeddedProblems(schema, value, []).filter(({ path }) => !schema.embedded || path[0] !== "metadata"),
    ...newDuplicates(duplicateItems(schema, value, []), schema, old),
  ];
  return problems.some(stopsRules) ? problems : [...problems, ...ruleProblems(schema, value, old)];
}

/** Runs before every status write of an operator, so it looks at nothing else unless a CEL rule does. */
function statusWriteProblems(schema: Schema, object: Fields, stored: Fields | undefined): Problem[] {
  const statusSchema = fieldSchema(schema, "status");
  if (!statusSchema) return unknownFields(schema, { status: object.status }, []);

  const path = ["status"];
  const defaulted = (status: unknown): unknown => withDefaults(statusSchema, status ?? statusSchema.default);
  const status = defaulted(object.status);
  const problems = unknownFields(statusSchema, status, path);
  if (status !== undefined) {
    const broken = structureProblems(statusSchema, status);
    const change =
      broken.length > 0 ? { schema: statusSchema, value: status, old: defaulted(stored?.status) } : undefined;
    problems.push(
      ...under(path, withoutExcused(broken, change)),
      // Here the server only decodes embedded resources; it does not validate them.
      ...embeddedProblems(statusSchema, status, path).filter(({ rule }) => rule !== "metadata"),
      ...newDuplicates(duplicateItems(statusSchema, status, path), schema, stored),
    );
  }
  return problems.some(stopsRules)
    ? problems
    : [...problems, ...statusRuleProblems(schema, object, stored, status)];
}

/** CEL rules count on types, required fields and bounds, so the server runs none once one of those is broken. */
function stopsRules({ rule }: Problem): boolean {
  return /^(type|required|enum|format|max[A-Z]\w+)$/.test(rule);
}

/** Ratcheting: an update is not blamed for what was already wrong and stays as it was. */
function withoutExcused(problems: readonly StructureProblem[], change: Change | undefined): Problem[] {
  const isExcused = (problem: StructureProblem, from: Path): boolean => {
    const path = [...from, ...problem.path];
    if (!change) return false;
    if (isUntouched(change, path)) return true;
    return (
      problem.alternatives?.some((reasons) => reasons.every((reason) => isExcused(reason, path))) ?? false
    );
  };
  return problems
    .filter((problem) => !isExcused(problem, []))
    .map(({ path, rule, message }) => ({ path, rule, message }));
}

/** One duplicate anywhere in the stored object excuses all duplicates. */
function newDuplicates(duplicates: Problem[], schema: Schema, old: Fields | undefined): Problem[] {
  return duplicates.length > 0 && duplicateItems(schema, old, []).length > 0 ? [] : duplicates;
}
