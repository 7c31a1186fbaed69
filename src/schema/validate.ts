import { copyWith, isRecord, jsonEqual } from "../base/json.js";
import { asDecodedByGo } from "./built-in.js";
import { ruleProblems, statusRuleProblems } from "./cel/index.js";
import { withDefaults } from "./defaults.js";
import type { Descriptor } from "./kind.js";
import { identityProblems, withGeneratedName } from "./metadata/identity.js";
import { fieldSchema, presentKeys } from "./nodes.js";
import type { Problem } from "./problem.js";
import { replicaProblems } from "./scale.js";
import type { Schema } from "./schema.js";
import { wrongTypeMessage } from "./structure/types.js";
import { NotJsonError, toWire } from "./wire.js";
import { mainWriteProblems, statusWriteProblems } from "./writes.js";

type Fields = Readonly<Record<string, unknown>>;

export interface ValidateOptions {
  /** The stored object that the value replaces. Default: none, so the value is checked as a create. */
  readonly old?: unknown;
  /**
   * Check a write to `/status`, which takes nothing from the value but its status. That must already be
   * plain JSON. Default: the whole value, with bytes and dates as the client would send them.
   */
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
  if (!isRecord(value)) {
    return [{ path: [], rule: "type", message: wrongTypeMessage({ type: "object" }, value) }];
  }
  const schema = descriptor.builtIn ? asDecodedByGo(descriptor.schema) : descriptor.schema;
  const old = isRecord(options.old) ? options.old : undefined;
  if (options.subresource === "status") {
    return withReplicaProblems(validateStatus(schema, value, old), descriptor, { status: value.status });
  }
  try {
    const sent = toWire(value) as Fields;
    return withReplicaProblems(validateWhole(descriptor, schema, sent, old), descriptor, sent);
  } catch (error) {
    if (error instanceof NotJsonError) return [error.problem];
    throw error;
  }
}

function withReplicaProblems(problems: Problem[], descriptor: Descriptor, object: Fields): Problem[] {
  const isNews = ({ path }: Problem): boolean => !problems.some((seen) => jsonEqual(seen.path, path));
  return [...problems, ...replicaProblems(descriptor, object).filter(isNews)];
}

/** Runs before every status write of an operator, so it looks at nothing else unless a CEL rule does. */
function validateStatus(schema: Schema, value: Fields, old: Fields | undefined): Problem[] {
  const statusSchema = fieldSchema(schema, "status") ?? {};
  const status = withDefaults(statusSchema, value.status ?? statusSchema.default);
  return thenRules(statusWriteProblems(schema, status, old), () =>
    statusRuleProblems(schema, status, old ?? withStatus(value, undefined)),
  );
}

function validateWhole(
  descriptor: Descriptor,
  schema: Schema,
  given: Fields,
  stored: Fields | undefined,
): Problem[] {
  const value = withDefaults(schema, withGeneratedName(given));
  const old = stored && withDefaults(schema, stored);
  const mainWrite = (object: Fields): Problem[] => [
    ...identityProblems(descriptor, given, old),
    ...thenRules(mainWriteProblems(schema, object, old), () => ruleProblems(schema, object, old)),
  ];
  if (!descriptor.statusSubresource) return mainWrite(value);

  const afterMainWrite = withStatus(value, old?.status);
  if (!asksForStatus(given, old)) return mainWrite(afterMainWrite);
  const first = jsonEqual(afterMainWrite, old) ? [] : mainWrite(afterMainWrite);
  const between = withDefaults(schema, afterMainWrite);
  const second = statusWriteProblems(schema, value.status, between);
  return thenRules([...first, ...second], () =>
    ruleProblems(schema, value, between).filter((problem) => !first.some((seen) => jsonEqual(seen, problem))),
  );
}

function withStatus(object: Fields, status: unknown): Fields {
  return copyWith(object, { status });
}

/** Tools that print manifests leave `status: {}` in them, which asks for nothing. */
function asksForStatus({ status }: Fields, old: Fields | undefined): boolean {
  if (status === undefined || status === null || jsonEqual(status, old?.status)) return false;
  return old !== undefined || !isRecord(status) || presentKeys(status).length > 0;
}

const stopsRules = new Set(["type", "required", "enum", "format", "maxLength", "maxItems", "maxProperties"]);

/** CEL rules count on types, required fields and bounds, so the server runs none once one of those is broken. */
function thenRules(problems: Problem[], rules: () => Problem[]): Problem[] {
  return problems.some(({ rule }) => stopsRules.has(rule)) ? problems : [...problems, ...rules()];
}
