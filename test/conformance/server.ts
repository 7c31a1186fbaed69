import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../../src/client/client.js";
import { ApiError } from "../../src/client/errors.js";
import { resourcePath } from "../../src/client/paths.js";
import type { Crd } from "../../src/crd/crd.js";
import type { Descriptor } from "../../src/schema/kind.js";
import type { Fields } from "./mutate.js";

export type Write = "create" | "update" | "status";

const crdsPath = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
/** An extra version with no schema. Objects stored through it can be as invalid as old objects in a real cluster. */
const backDoor = "v0unchecked";
export const namespace = "default";

/** The real API server, as the judge of what is valid. */
export class Judge {
  constructor(readonly client: Client) {}

  /** Rejects with the server's reason if it refuses the CRD. */
  async install(crd: Crd): Promise<void> {
    const { metadata, spec } = crd.document.value as Fields;
    const openAPIV3Schema = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
    const versions = [
      ...(spec.versions ?? []),
      { name: backDoor, served: true, storage: false, schema: { openAPIV3Schema } },
    ];
    const body = {
      apiVersion: "apiextensions.k8s.io/v1",
      kind: "CustomResourceDefinition",
      metadata: {
        name: crd.name,
        annotations: { "api-approved.kubernetes.io": "unapproved", ...metadata?.annotations },
      },
      // No conversion webhook runs here, and short names may clash between projects.
      spec: { ...spec, versions, conversion: undefined, names: { ...spec.names, shortNames: [] } },
    };
    await this.client.request({ method: "POST", path: crdsPath, body });
  }

  async waitUntilServed(kind: Descriptor): Promise<void> {
    for (let attempt = 0; ; attempt++) {
      try {
        return await this.client.request({ method: "GET", path: resourcePath(kind), query: { limit: 1 } });
      } catch (error) {
        if (attempt === 600) throw error;
        await sleep(100);
      }
    }
  }

  /** Stores an object without validation, and returns it as a client would read it. Undefined if even that fails. */
  async store(kind: Descriptor, object: Fields): Promise<Fields | undefined> {
    const apiVersion = kind.apiVersion.replace(/[^/]+$/, backDoor);
    try {
      const path = resourcePath({ ...kind, apiVersion }, { namespace });
      await this.client.request({ method: "POST", path, body: { ...object, apiVersion } });
      const stored = await this.client.request<Fields>({
        method: "GET",
        path: resourcePath(kind, { namespace, name: object.metadata.name }),
      });
      delete stored.metadata.managedFields;
      return stored;
    } catch (error) {
      if (error instanceof ApiError) return undefined;
      throw error;
    }
  }

  /** The server's refusal of a dry run that forbids pruning; undefined if it accepts. */
  async refusal(kind: Descriptor, write: Write, body: Fields): Promise<ApiError | undefined> {
    const location =
      write === "create"
        ? {}
        : { name: body.metadata.name, subresource: write === "status" ? write : undefined };
    try {
      await this.client.request({
        method: write === "create" ? "POST" : "PUT",
        path: resourcePath(kind, { namespace, ...location }),
        query: { dryRun: "All", fieldValidation: "Strict" },
        body,
      });
      return undefined;
    } catch (error) {
      // Some malformed values make the server's validator panic, which is a refusal too.
      if (error instanceof ApiError && [400, 422, 500].includes(error.code)) return error;
      throw error;
    }
  }
}
