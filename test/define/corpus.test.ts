import { atomic, conditions, defineCrd, format, listMap } from "crdkit/crd";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { diff } from "../../cli/index.js";
import { readCrds } from "../../codegen/read/crds.js";
import { folder } from "../read/support.js";

const text = z.string().optional();
const flag = z.boolean().optional();
const time = format(z.string(), "date-time");
const bytes = format(z.string(), "byte");
const int64 = format(z.int(), "int64").optional();
const labels = z.record(z.string(), z.string()).optional();

const keyUsages = [
  [
    "signing",
    "digital signature",
    "content commitment",
    "key encipherment",
    "key agreement",
    "data encipherment",
  ],
  [
    "cert sign",
    "crl sign",
    "encipher only",
    "decipher only",
    "any",
    "server auth",
    "client auth",
    "code signing",
  ],
  [
    "email protection",
    "s/mime",
    "ipsec end system",
    "ipsec tunnel",
    "ipsec user",
    "timestamping",
    "ocsp signing",
  ],
  ["microsoft sgc", "netscape sgc"],
].flat();
const looseCondition = z.object({
  type: z.string(),
  status: z.enum(["True", "False", "Unknown"]),
  reason: text,
  message: text,
  lastTransitionTime: time.optional(),
});
const certificateRequest = defineCrd({
  group: "cert-manager.io",
  kind: "CertificateRequest",
  version: "v1",
  shortNames: ["cr", "crs"],
  categories: ["cert-manager"],
  spec: z
    .object({
      request: bytes,
      issuerRef: z.object({ name: z.string(), kind: text, group: text }),
      duration: text,
      isCA: flag,
      usages: atomic(z.array(z.enum(keyUsages))).optional(),
      username: text,
      uid: text,
      groups: atomic(z.array(z.string())).optional(),
      extra: z.record(z.string(), z.array(z.string())).optional(),
    })
    .optional(),
  status: z.object({
    certificate: bytes.optional(),
    ca: bytes.optional(),
    failureTime: time.optional(),
    conditions: listMap(z.array(looseCondition), "type").optional(),
  }),
  selectableFields: ["spec.issuerRef.group", "spec.issuerRef.kind", "spec.issuerRef.name"],
});

const reference = z.object({ name: z.string() }).optional();
const timeIn = (units: string) =>
  z
    .string()
    .regex(new RegExp(`^([0-9]+(\\.[0-9]+)?(${units}))+$`))
    .optional();
const helmRepository = defineCrd({
  group: "source.toolkit.fluxcd.io",
  kind: "HelmRepository",
  version: "v1",
  shortNames: ["helmrepo"],
  categories: ["all", "fluxcd", "fluxcd-sources"],
  spec: z
    .object({
      url: z.string().regex(/^(http|https|oci):\/\/.*$/),
      type: z.enum(["default", "oci"]).optional(),
      provider: z.enum(["generic", "aws", "azure", "gcp"]).default("generic"),
      interval: timeIn("ms|s|m|h"),
      timeout: timeIn("ms|s|m"),
      secretRef: reference,
      certSecretRef: reference,
      passCredentials: flag,
      insecure: flag,
      suspend: flag,
      accessFrom: z.object({ namespaceSelectors: z.array(z.object({ matchLabels: labels })) }).optional(),
    })
    .optional(),
  status: z
    .object({
      url: text,
      observedGeneration: int64,
      lastHandledReconcileAt: text,
      conditions: z.array(conditions().unwrap().element).optional(),
      artifact: z
        .object({
          url: z.string(),
          path: z.string(),
          revision: z.string(),
          digest: z.string().regex(/^[a-z0-9]+(?:[.+_-][a-z0-9]+)*:[a-zA-Z0-9=_-]+$/),
          size: int64,
          lastUpdateTime: time,
          metadata: labels,
        })
        .optional(),
    })
    .default({ observedGeneration: -1 }),
});

const label = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
const name = (longest: number) => z.string().min(1).max(longest);
const typed = z.object({
  group: z
    .string()
    .max(253)
    .regex(new RegExp(`^$|^${label}(\\.${label})*$`)),
  kind: name(63).regex(/^[a-zA-Z]([-a-zA-Z0-9]*[a-zA-Z0-9])?$/),
});
const grant = z.object({
  from: z
    .array(typed.extend({ namespace: name(63).regex(new RegExp(`^${label}$`)) }))
    .min(1)
    .max(16),
  to: z
    .array(typed.extend({ name: name(253).optional() }))
    .min(1)
    .max(16),
});
const referenceGrant = defineCrd({
  group: "gateway.networking.k8s.io",
  kind: "ReferenceGrant",
  annotations: { "api-approved.kubernetes.io": "unapproved" },
  shortNames: ["refgrant"],
  categories: ["gateway-api"],
  versions: { v1: { spec: grant }, v1beta1: { spec: grant, storage: true } },
});

// Other projects' CRDs are not part of this repository.
describe.runIf(process.env.CORPUS)("a CRD of another project, written again in zod", () => {
  test.each([
    ["cert-manager", certificateRequest],
    ["flux-source-controller", helmRepository],
    ["gateway-api", referenceGrant],
  ])("shows no finding in diff either way: %s", async (project, ours) => {
    const theirs = (await readCrds([`${process.env.CORPUS}/${project}`])).find(
      ({ name }) => name === ours.metadata.name,
    );
    const dir = folder({
      "ours.json": JSON.stringify(ours),
      "theirs.json": JSON.stringify(theirs!.document.value),
    });
    const [a, b] = [dir.path("ours.json"), dir.path("theirs.json")];
    expect([(await diff(a, b)).findings, (await diff(b, a)).findings]).toEqual([[], []]);
  });
});
