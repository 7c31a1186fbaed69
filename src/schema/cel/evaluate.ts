import type { CelError, CelInput, CelResult } from "@bufbuild/cel";
import { cel } from "../libraries.js";
import type { Path } from "../problem.js";
import type { CelRule, Schema } from "../schema.js";
import type { CostMeter } from "./cost.js";
import { sharedReason } from "./errors.js";
import { optional } from "./opaque.js";
import { compile, type Program, type Variables } from "./program.js";
import { toCelValue } from "./values.js";

export interface Violation {
  /** From the value that the rule is on. */
  readonly path: Path;
  readonly message: string;
  /** Whether the server lets it pass in an update that leaves the value as it was. */
  readonly ratchets: boolean;
}

/** Undefined if the rule holds, does not apply, or cannot be judged here. `old` is undefined if there is none. */
export function evaluateRule(
  rule: CelRule,
  schema: Schema,
  value: unknown,
  old: unknown,
  meter: CostMeter,
): Violation | undefined {
  const program = compile(rule.rule);
  if (!program || (program.usesOldSelf && old === undefined && !rule.optionalOldSelf)) return undefined;

  // A value that cannot be converted is an error only where the rule needs it.
  const variable = (json: unknown): CelInput | CelError => {
    try {
      return toCelValue(schema, json);
    } catch (error) {
      return cel().celError(error);
    }
  };
  const run = (expression: Program, optionalOldSelf = false): CelResult => {
    const oldSelf = expression.usesOldSelf && old !== undefined ? variable(old) : undefined;
    const wrapped = optionalOldSelf && !cel().isCelError(oldSelf) ? optional(oldSelf) : oldSelf;
    return meter.measure(() => expression.run({ self: variable(value), oldSelf: wrapped } as Variables));
  };

  const result = run(program, rule.optionalOldSelf);
  const fixedMessage =
    rule.message?.trim() || `must satisfy the rule ${rule.rule.trim().replace(/\s*\n\s*/g, " ")}`;
  if (meter.exceeded) return { path: [], message: `${fixedMessage} (${meter.exceeded})`, ratchets: false };
  if (cel().isCelError(result)) {
    const reason = sharedReason(result);
    return reason
      ? { path: [], message: `${fixedMessage} (the rule fails because ${reason})`, ratchets: false }
      : undefined;
  }
  if (result !== false) return undefined;

  const messageProgram = rule.messageExpression ? compile(rule.messageExpression) : undefined;
  const computed = messageProgram && run(messageProgram);
  const message =
    typeof computed === "string" && /^[^\n]{1,5120}$/.test(computed.trim()) ? computed.trim() : fixedMessage;
  return { path: parseFieldPath(rule.fieldPath ?? ""), message, ratchets: !program.usesOldSelf };
}

/** `.a['b.c']` */
function parseFieldPath(fieldPath: string): Path {
  const steps = fieldPath.matchAll(/\.([^.[]+)|\['((?:\\.|[^\\'])*)'\]/g);
  return [...steps].map(([, plain, quoted]) => plain ?? quoted!.replace(/\\(.)/g, "$1"));
}
