import { copyWith, isRecord, type JsonObject } from "../base/json.js";
import type { Descriptor } from "../schema/kind.js";
import type { Ref, Stored } from "../schema/object.js";
import { pause } from "./abort.js";
import { ConflictError, ignoreNotFound, NotFoundError } from "./errors.js";
import { exactPatch, isLossy } from "./exact-patch.js";
import { withKind } from "./list.js";
import { resourcePath } from "./paths.js";
import type { ApiRequest, Requester } from "./request.js";

export interface UpdateOptions {
  readonly subresource?: "status" | undefined;
  readonly fieldManager: string;
  readonly signal?: AbortSignal | undefined;
}

const mostAttempts = 20;
const immediateAttempts = 2;
/** Writers that collide again and again spread out, by up to this many milliseconds more each time. */
const jitterStep = 20;

/** Gives the merge patch for the latest object, or undefined if nothing needs sending. */
export type Change = (latest: Stored) => JsonObject | undefined;

/** Undefined if there is no such object. */
export async function getObject(
  transport: Requester,
  descriptor: Descriptor,
  { namespace, name }: Ref,
  signal?: AbortSignal,
): Promise<Stored | undefined> {
  const path = resourcePath(descriptor, { namespace, name });
  const object = await transport.request<Stored>({ method: "GET", path, signal }).catch(ignoreNotFound);
  return object && withKind(descriptor, object);
}

/**
 * The one way to change an object. `change` turns the latest object into a merge patch, or into undefined
 * if nothing needs sending, and is asked again whenever someone else wrote first. So a patch only ever
 * lands on the very version that it was computed from.
 *
 * Resolves to the object as it now is, or to undefined if it is gone or has been replaced by a namesake.
 */
export async function updateObject(
  transport: Requester,
  descriptor: Descriptor,
  latest: Stored,
  change: Change,
  { subresource, fieldManager, signal }: UpdateOptions,
): Promise<Stored | undefined> {
  const { namespace, name, uid } = latest.metadata;
  const path = resourcePath(descriptor, { namespace, name, subresource });
  const query = { fieldManager, fieldValidation: "Strict" };

  for (let attempt = 1; ; attempt++) {
    const patch = change(latest);
    if (patch === undefined) return latest;
    const { resourceVersion } = latest.metadata;
    const metadata = copyWith(isRecord(patch.metadata) ? patch.metadata : {}, { resourceVersion });
    const body = copyWith(patch, { metadata });
    try {
      const request = { method: "PATCH", path, query, body, signal } as const;
      const written = isLossy(descriptor.schema, patch)
        ? sendExactly(transport, descriptor, latest, request)
        : transport.request<Stored>(request);
      return withKind(descriptor, await written);
    } catch (error) {
      // A missing subresource, and a webhook's refusal, can look just like a missing object.
      if (!(error instanceof ConflictError || error instanceof NotFoundError)) throw error;
      if (attempt > immediateAttempts) await pause(Math.random() * jitterStep * attempt, signal);
      const current = await getObject(transport, descriptor, latest.metadata, signal);
      if (current === undefined || current.metadata.uid !== uid) return undefined;
      if (error instanceof NotFoundError || attempt === mostAttempts) throw error;
      latest = current;
    }
  }
}

/** Reads the object again, digits and all. If it is newer than `latest`, the write fails as any stale one does. */
async function sendExactly(
  transport: Requester,
  descriptor: Descriptor,
  { metadata: { namespace, name } }: Stored,
  request: ApiRequest & { readonly body: JsonObject },
): Promise<Stored> {
  const path = resourcePath(descriptor, { namespace, name });
  const stored = await transport.request({ method: "GET", path, signal: request.signal, exact: "reply" });
  const body = exactPatch(descriptor.schema, stored, request.body);
  return transport.request({ ...request, contentType: "application/json-patch+json", body, exact: "body" });
}
