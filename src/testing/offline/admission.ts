import { copyWith, setOwn } from "../../base/json.js";
import { describeHandler } from "../../handlers/definition.js";
import { inScope, kindId, scopeOf } from "../../handlers/scope.js";
import type { Admission } from "../../handlers/webhooks/define.js";
import { subresourcesOf } from "../../handlers/webhooks/subresources.js";
import { withDefaults } from "../../schema/defaults.js";
import type { Kind } from "../../schema/kind.js";
import type { KubernetesObject, Stored } from "../../schema/object.js";
import { admit } from "../../webhooks/admission.js";
import type { Services } from "../../webhooks/call.js";
import { scaled, scaleOf } from "../../webhooks/scale.js";
import type { AdmissionRequest } from "./options.js";

interface Response {
  readonly allowed: boolean;
  readonly status?: { readonly message: string };
  readonly patch?: string;
  readonly warnings?: readonly string[];
}

/** Asks an operator's webhooks about one write, through the code that answers the API server. */
export class Review {
  readonly warnings: string[] = [];

  constructor(
    private readonly kind: Kind,
    private readonly webhooks: readonly Admission[],
    private readonly services: Services,
    private readonly write: Omit<AdmissionRequest, "old"> & { readonly old: Stored | undefined },
  ) {
    const { subresource, old } = write;
    if (subresource === undefined) return;
    if (!old) throw new TypeError("admission: `subresource` needs `old`, since a write to one is an update.");
    if (
      !["scale", "status"].includes(subresource) ||
      !subresourcesOf(kind["~descriptor"]).includes(subresource)
    )
      throw new TypeError(
        `admission: \`subresource\` must be "scale" or "status", and one that ${kind.kind} has.`,
      );
  }

  /** Calls those of one type in order. Resolves to the object as they leave it, and rejects at the first denial. */
  async pass(type: Admission["type"], given: KubernetesObject): Promise<KubernetesObject> {
    const { old, subresource: subResource, user: userInfo = { username: "test", groups: [] } } = this.write;
    const operation = old ? "UPDATE" : "CREATE";
    const services = { ...this.services, stored: structuredClone(old) };
    const oldObject = old && this.body(old);
    let object = this.storedFrom(this.body(given));
    for (const webhook of this.webhooks) {
      if (webhook.type !== type || !webhook.operations.includes(operation) || !this.selects(webhook, object))
        continue;
      const body = this.body(object);
      const request = structuredClone({ operation, subResource, object: body, oldObject, userInfo });
      const response = (await admit(webhook, request, services, (text) => text)) as Response;
      const { allowed, status, patch, warnings = [] } = response;
      this.warnings.push(...warnings);
      if (!allowed)
        throw new Error(
          `${object.kind} "${object.metadata.name}" was denied by ${describeHandler(webhook)}: ${status?.message}`,
        );
      if (patch)
        object = withDefaults(webhook.kind["~descriptor"].schema, this.storedFrom(patched(body, patch)));
    }
    return object;
  }

  /** What the API server would send for the object. */
  private body(object: KubernetesObject): KubernetesObject {
    return this.write.subresource === "scale" ? scaleOf(this.kind, object) : object;
  }

  /** A write to a subresource changes only that part of the old object. */
  private storedFrom(body: KubernetesObject & { readonly status?: unknown }): KubernetesObject {
    const { old, subresource } = this.write;
    if (!old || !subresource) return body;
    return subresource === "scale" ? scaled(this.kind, old, body) : copyWith(old, { status: body.status });
  }

  /** The API server calls a webhook if either the old or the new object has its labels. */
  private selects({ kind, labels, subresources }: Admission, object: KubernetesObject): boolean {
    const { old, subresource } = this.write;
    if (subresource && !subresources.includes(subresource)) return false;
    const scope = { ...scopeOf(kind), labels };
    return kindId(kind) === kindId(object) && [object, old].some((one) => one && inScope(scope, one));
  }
}

/** Our own patches never add or remove a list's item, so each edit sets or deletes one key. */
function patched(object: KubernetesObject, patch: string): KubernetesObject {
  const edits = JSON.parse(Buffer.from(patch, "base64").toString()) as { path: string; value?: unknown }[];
  const copy = structuredClone(object);
  for (const { path, value } of edits) {
    const steps = path
      .split("/")
      .slice(1)
      .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
    const key = steps.pop()!;
    const parent = steps.reduce((node, step) => node[step] as Node, copy as unknown as Node);
    if (value === undefined) delete parent[key];
    else setOwn<unknown>(parent, key, value);
  }
  return copy;
}

type Node = Record<string, unknown>;
