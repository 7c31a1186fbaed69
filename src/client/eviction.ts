import { ConflictError, ignoreNotFound } from "./errors.js";
import type { EvictOptions, ObjectRef } from "./options.js";
import { pods, resourcePath } from "./paths.js";
import type { Requester } from "./request.js";

/** Resolves to false if there was no such Pod. */
export async function evictPod(
  requester: Requester,
  { name, namespace, uid }: ObjectRef,
  { gracePeriodSeconds, dryRun, signal }: EvictOptions,
): Promise<boolean> {
  const path = resourcePath(pods, { namespace, name, subresource: "eviction" });
  const body = {
    apiVersion: "policy/v1",
    kind: "Eviction",
    metadata: { name, namespace },
    deleteOptions: { gracePeriodSeconds, preconditions: { uid } },
  };
  try {
    await requester.request({
      method: "POST",
      path,
      query: { dryRun: dryRun ? "All" : undefined },
      body,
      signal,
    });
    return true;
  } catch (error) {
    // Only the message tells a failed precondition from other conflicts, short of a right to read Pods.
    const replaced = uid && error instanceof ConflictError && error.status.message?.includes(uid);
    if (!replaced) ignoreNotFound(error);
    return false;
  }
}
