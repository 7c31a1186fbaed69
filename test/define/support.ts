import { conditions, defineCrd, immutable, listMap, rule } from "crdkit/crd";
import { ResourceRequirements } from "crdkit/crd/k8s";
import { z } from "zod";

export const backup = z.discriminatedUnion("type", [
  z
    .object({ type: z.literal("s3"), bucket: z.string(), region: z.string().optional() })
    .describe("Object storage."),
  z.object({ type: z.literal("volume"), claim: z.string() }),
]);

export const database = (group = "db.example.com") =>
  defineCrd({
    group,
    kind: "Database",
    version: "v1",
    spec: rule(
      z.object({
        replicas: z.int().min(1).max(9).default(1).describe("How many servers run."),
        engine: immutable(z.enum(["postgres", "mysql"])),
        zone: immutable(z.string().max(63)).optional(),
        users: listMap(z.array(z.object({ name: z.string().max(63) })).max(100), "name").optional(),
        backup: backup.optional(),
        resources: ResourceRequirements.optional(),
      }),
      "self.engine == 'postgres' || self.replicas == 1",
      "only postgres is replicated",
    ),
    status: z.object({
      endpoint: z.string().optional(),
      replicas: z.int().optional(),
      conditions: conditions(),
    }),
    columns: {
      Endpoint: "status.endpoint",
      Replicas: { path: "spec.replicas", priority: 1 },
      Ready: { condition: "Ready" },
    },
    scale: { specReplicasPath: "spec.replicas", statusReplicasPath: "status.replicas" },
    selectableFields: ["spec.engine"],
  });

export const widget = (more: object): any =>
  defineCrd({ group: "example.com", kind: "Widget", version: "v1", ...more });

/** The schema that a field gets, as the CRD spells it. */
export const schemaOf = (it: z.ZodType) =>
  widget({ spec: z.object({ it }) }).spec.versions[0].schema.openAPIV3Schema.properties.spec.properties.it;
