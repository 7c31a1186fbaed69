import { valueAt, type JsonObject } from "../base/json.js";
import type { Descriptor } from "../schema/kind.js";
import { mergePatch } from "../schema/merge-patch.js";
import type { Stored } from "../schema/object.js";
import { applyOperations } from "../schema/status/apply.js";
import { judgeStatus } from "../schema/status/judge.js";
import { InvalidResultError, toOperations } from "../schema/status/operations.js";
import type { Discovery } from "./discovery.js";
import { NotFoundError } from "./errors.js";
import type { Transport } from "./transport.js";
import { updateObject, type UpdateOptions } from "./write.js";

/** Writes a handler's kind of result to the object's status, wherever this cluster keeps that. */
export async function patchStatus(
  transport: Transport,
  descriptor: Descriptor,
  object: Stored,
  result: unknown,
  { discovery, ...options }: UpdateOptions & { readonly discovery: Discovery },
): Promise<Stored | undefined> {
  const operations = toOperations(result);
  const { generation } = object.metadata;

  function change(latest: Stored): JsonObject | undefined {
    const before = valueAt(latest, ["status"]);
    const after = applyOperations(descriptor, before, operations, { generation, now: new Date() });
    const problems = judgeStatus(descriptor, latest, after);
    if (problems.length > 0) throw new InvalidResultError(problems);
    const status = mergePatch(before, after);
    return status && { status };
  }

  // The CRD may have changed since the last call, and status sent to the wrong place is dropped silently.
  const subresource = (await discovery.hasStatusSubresource(descriptor)) ? "status" : undefined;
  return updateObject(transport, descriptor, object, change, { ...options, subresource });
}
