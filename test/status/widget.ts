import type { KindDefinition } from "../../src/crd/crd.js";
import { fromOpenApi } from "../../src/schema/from-openapi.js";
import { applyOperations } from "../../src/schema/status/apply.js";
import { ConditionsBuilder } from "../../src/schema/status/builder.js";
import { toOperations } from "../../src/schema/status/operations.js";
import { conditions, integer, object, text } from "../support/kinds.js";

export const listOf = (items: object, more?: object) => ({ type: "array", items, ...more });

export function kindWith(properties: object, more?: Partial<KindDefinition>): KindDefinition {
  const names = { apiVersion: "example.com/v1", kind: "Widget", plural: "widgets" };
  const schema = fromOpenApi(object(properties));
  return { ...names, namespaced: true, statusSubresource: true, schema, ...more };
}

export const status = object({
  ca: { type: "string", format: "byte" },
  seen: { type: "string", format: "date-time" },
  phase: { type: "string", enum: ["Up", "Down"] },
  count: integer,
  net: object({ host: text, mtu: integer, links: listOf(object({ name: text })) }),
  labels: { type: "object", additionalProperties: text },
  tags: listOf(text),
  ports: listOf(
    object({ name: text, port: integer, protocol: { ...text, default: "TCP" } }, { required: ["name"] }),
    { "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"] },
  ),
  parents: listOf(
    object({
      ref: object({ name: text, kind: { ...text, default: "Gateway" } }),
      routes: integer,
      conditions,
    }),
  ),
  conditions,
});

export const widget = kindWith({ status });
export const builder = () => new ConditionsBuilder<any, any, any>();

/** The status after a result, as of `minute` past ten and of the object's generation 3. */
export function after(before: unknown, result: unknown, minute = 0, kind = widget): any {
  const now = new Date(Date.UTC(2030, 0, 1, 10, minute, 0, 123));
  return applyOperations(kind, before, toOperations(result), { generation: 3, now });
}
