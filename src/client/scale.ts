import type { Descriptor } from "../schema/kind.js";
import { InvalidError, NotFoundError } from "./errors.js";
import type { ObjectRef } from "./options.js";
import { describeTarget, resourcePath } from "./paths.js";
import type { ApiRequest, Requester } from "./request.js";

/** All that the server says when a JSON patch's `test` fails. */
const failedTest = /^the server rejected our request|^testing value/;

export async function scaleObject(
  requester: Requester,
  descriptor: Descriptor,
  { name, namespace, uid }: ObjectRef,
  replicas: number,
  writing: Pick<ApiRequest, "query" | "signal">,
): Promise<void> {
  // JSON has null for NaN, which the server would take for zero.
  if (!Number.isInteger(replicas) || replicas < 0)
    throw new TypeError(`client.scale: replicas must be an integer of 0 or more, not ${String(replicas)}.`);
  const path = resourcePath(descriptor, { namespace, name, subresource: "scale" });
  // A custom resource's scale ignores the uid in a merge patch.
  const body = [
    ...(uid === undefined ? [] : [{ op: "test", path: "/metadata/uid", value: uid }]),
    { op: "add", path: "/spec", value: { replicas } },
  ];
  try {
    await requester.request({
      method: "PATCH",
      path,
      body,
      contentType: "application/json-patch+json",
      ...writing,
    });
  } catch (error) {
    if (uid === undefined || !(error instanceof InvalidError) || !failedTest.test(error.status.message ?? ""))
      throw error;
    const target = { verb: "patch", resource: `${descriptor.plural}/scale`, name };
    throw new NotFoundError(describeTarget(descriptor.namespaced ? { ...target, namespace } : target), {
      code: 404,
      message: `the object with uid ${uid} is gone, and another has its name`,
    });
  }
}
