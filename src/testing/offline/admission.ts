import { setOwn } from "../../base/json.js";
import { describeHandler } from "../../handlers/definition.js";
import { inScope, kindId, scopeOf } from "../../handlers/scope.js";
import type { Admission } from "../../handlers/webhooks/define.js";
import type { User } from "../../handlers/webhooks/factories.js";
import { withDefaults } from "../../schema/defaults.js";
import type { KubernetesObject, Stored } from "../../schema/object.js";
import { admit } from "../../webhooks/admission.js";
import type { Services } from "../../webhooks/call.js";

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
    private readonly webhooks: readonly Admission[],
    private readonly services: Services,
    private readonly old: Stored | undefined,
    private readonly user: User = { username: "test", groups: [] },
  ) {}

  /** Calls those of one type in order. Resolves to the object as they leave it, and rejects at the first denial. */
  async pass(type: Admission["type"], given: KubernetesObject): Promise<KubernetesObject> {
    const operation = this.old ? "UPDATE" : "CREATE";
    let object = given;
    for (const webhook of this.webhooks) {
      if (webhook.type !== type || !webhook.operations.includes(operation) || !this.selects(webhook, object))
        continue;
      const request = structuredClone({ operation, object, oldObject: this.old, userInfo: this.user });
      const response = (await admit(webhook, request, this.services, (text) => text)) as Response;
      const { allowed, status, patch, warnings = [] } = response;
      this.warnings.push(...warnings);
      if (!allowed)
        throw new Error(
          `${object.kind} "${object.metadata.name}" was denied by ${describeHandler(webhook)}: ${status?.message}`,
        );
      if (patch) object = withDefaults(webhook.kind["~descriptor"].schema, patched(object, patch));
    }
    return object;
  }

  /** The API server calls a webhook if either the old or the new object has its labels. */
  private selects({ kind, labels }: Admission, object: KubernetesObject): boolean {
    const scope = { ...scopeOf(kind), labels };
    return kindId(kind) === kindId(object) && [object, this.old].some((one) => one && inScope(scope, one));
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
