import { valueAt, type JsonObject } from "../base/json.js";
import type { Descriptor } from "../schema/kind.js";
import { mergePatch } from "../schema/merge-patch.js";
import type { Stored } from "../schema/object.js";
import { applyOperations } from "../schema/status/apply.js";
import { judgeStatus } from "../schema/status/judge.js";
import { InvalidResultError, toOperations } from "../schema/status/operations.js";
import type { Discovery } from "./discovery.js";
import { ignoreNotFound } from "./errors.js";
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
  let patchedVersion: string | undefined;

  function change(latest: Stored): JsonObject | undefined {
    const before = valueAt(latest, ["status"]);
    const after = applyOperations(descriptor, before, operations, { generation, now: new Date() });
    const status = mergePatch(before, after);
    if (status === undefined) return undefined;
    const { invalid, missing } = judgeStatus(descriptor, latest, after);
    if (invalid.length + missing.length > 0) throw new InvalidResultError([...invalid, ...missing]);
    patchedVersion = latest.metadata.resourceVersion;
    return { status };
  }

  async function write(): Promise<Stored | undefined> {
    const subresource = (await discovery.hasStatusSubresource(descriptor)) ? "status" : undefined;
    return updateObject(transport, descriptor, object, change, { ...options, subresource });
  }

  // The CRD may have lost its status subresource since discovery was asked, which gives a 404, or gained
  // one, and then the server ignores the patch.
  try {
    const updated = await write();
    if (updated === undefined || updated.metadata.resourceVersion !== patchedVersion) return updated;
  } catch (error) {
    ignoreNotFound(error);
  }
  discovery.forget(descriptor);
  return write();
}
