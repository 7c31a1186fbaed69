import { isRecord } from "../base/json.js";
import type { KubernetesObject } from "./object.js";

/**
 * A Secret with its `stringData` moved into `data`, and any other object as it is. The server makes that move
 * after it has noted who owns which field, so a key that a later apply leaves out would stay for ever.
 */
export function withSecretData<Wire extends KubernetesObject>(object: Wire): Wire {
  const { stringData, data, ...rest } = object as Wire & { stringData?: unknown; data?: unknown };
  if (object.apiVersion !== "v1" || object.kind !== "Secret" || !isRecord(stringData)) return object;
  const entries = Object.entries(stringData);
  if (!entries.every(([, text]) => typeof text === "string")) return object;
  const encoded = entries.map(([key, text]) => [key, Buffer.from(text as string).toString("base64")]);
  return {
    ...rest,
    data: { ...(data as object), ...Object.fromEntries(encoded) } as unknown,
  } as unknown as Wire;
}
