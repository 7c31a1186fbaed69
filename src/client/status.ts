import { jsonEqual, type JsonObject } from "../base/json.js";
import { statusOf } from "../schema/content.js";
import type { Descriptor } from "../schema/kind.js";
import { mergePatch } from "../schema/merge-patch.js";
import type { Stored } from "../schema/object.js";
import { applyOperations } from "../schema/status/apply.js";
import { judgeStatus } from "../schema/status/judge.js";
import { InvalidResultError, toOperations } from "../schema/status/operations.js";
import type { Discovery } from "./discovery.js";
import { NotFoundError } from "./errors.js";
import type { Requester } from "./request.js";
import { updateObject, type UpdateOptions } from "./write.js";

/** Gives a merge patch that changes the status. Without a subresource it may change the rest of the object too. */
export type StatusChange = (latest: Stored, hasSubresource: boolean) => JsonObject | undefined;

type StatusOptions = Omit<UpdateOptions, "subresource"> & { readonly discovery: Discovery };

/** The one way to write a status: `updateObject`, sent to wherever this cluster keeps the kind's status. */
export async function updateStatus(
  transport: Requester,
  descriptor: Descriptor,
  object: Stored,
  change: StatusChange,
  options: StatusOptions,
): Promise<Stored | undefined> {
  const { discovery, fieldManager, signal } = options;
  const hasSubresource = await discovery.hasStatusSubresource(descriptor);
  let patched: Stored | undefined;
  const patchFor = (latest: Stored): JsonObject | undefined => {
    const patch = change(latest, hasSubresource);
    patched = patch && latest;
    return patch;
  };
  // A CRD that has lost the subresource answers 404. One that has gained it ignores the status without a word.
  const crdChanged = async (): Promise<boolean> => {
    discovery.forget(descriptor);
    return (await discovery.hasStatusSubresource(descriptor)) !== hasSubresource;
  };

  const subresource = hasSubresource ? "status" : undefined;
  try {
    const written = await updateObject(transport, descriptor, object, patchFor, {
      subresource,
      fieldManager,
      signal,
    });
    const ignored = written && patched && !hasSubresource && jsonEqual(statusOf(written), statusOf(patched));
    if (!ignored || !(await crdChanged())) return written;
    object = written;
  } catch (error) {
    if (!(error instanceof NotFoundError && (await crdChanged()))) throw error;
  }
  return updateStatus(transport, descriptor, object, change, options);
}

/** Checks a handler's kind of result against the schema, and writes it. */
export function patchStatus(
  transport: Requester,
  descriptor: Descriptor,
  object: Stored,
  result: unknown,
  options: StatusOptions,
): Promise<Stored | undefined> {
  const operations = toOperations(result);
  const { generation } = object.metadata;

  function change(latest: Stored): JsonObject | undefined {
    const after = applyOperations(descriptor, statusOf(latest), operations, { generation, now: new Date() });
    const status = mergePatch(statusOf(latest), after);
    if (status === undefined) return undefined;
    const { invalid, missing } = judgeStatus(descriptor, latest, after);
    if (invalid.length + missing.length > 0) throw new InvalidResultError([...invalid, ...missing]);
    return { status };
  }
  return updateStatus(transport, descriptor, object, change, options);
}
