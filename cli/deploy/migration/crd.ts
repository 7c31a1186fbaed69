// The CRD whose objects are migrated, as the API server has it.
import type { Descriptor } from "../../../src/schema/kind.js";
import type { Stored } from "../../../src/schema/object.js";
import { crdKind } from "../../../src/webhooks/manifests.js";

export interface OpenApiSchema {
  readonly properties?: Readonly<Record<string, OpenApiSchema>>;
  readonly additionalProperties?: OpenApiSchema | boolean;
  readonly items?: OpenApiSchema;
  readonly "x-kubernetes-preserve-unknown-fields"?: boolean;
}

export interface Version {
  readonly name: string;
  readonly served: boolean;
  readonly storage: boolean;
  readonly subresources?: { readonly status?: object };
  readonly schema?: { readonly openAPIV3Schema?: OpenApiSchema };
}

export type Crd = Stored & {
  readonly spec: {
    readonly group: string;
    readonly names: { readonly kind: string; readonly plural: string };
    readonly scope: string;
    readonly versions: readonly Version[];
    readonly conversion?: { readonly strategy: string };
  };
  readonly status: { readonly storedVersions: readonly string[] };
};

export const crds: Descriptor = { ...crdKind, schema: {} };
export const fieldManager = "crdkit-migrate";

/** The CRD's `storedVersions` are as they were. */
export class MigrationError extends Error {
  constructor(
    message: string,
    /** Each names an object, and says why it was not rewritten. */
    readonly refusals: readonly string[] = [],
  ) {
    super(message);
  }
}

/** The generation also shows a storage version that was changed and changed back. */
export function checkUnchanged({ metadata }: Crd, latest: Stored | undefined): void {
  if (latest?.metadata.uid === metadata.uid && latest.metadata.generation === metadata.generation) return;
  throw new MigrationError("the CRD was changed meanwhile. Run this again");
}
