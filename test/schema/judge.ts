import { describe } from "vitest";
import { readCrd } from "../../src/crd/crd.js";
import { parseDocuments } from "../../src/crd/documents.js";
import type { Descriptor } from "../../src/schema/kind.js";
import { Judge } from "../conformance/server.js";
import { cluster } from "../support/cluster.js";

export const judge = new Judge(cluster.client);

/** The validator follows Kubernetes 1.34. Older servers ratchet less, and have fewer CEL functions. */
export const describeModelledServer = describe.runIf(Number(cluster.version.split(".")[1]) >= 34);

export async function installKind(kind: string, openAPIV3Schema: object): Promise<Descriptor> {
  const [group, plural] = ["validation.test", `${kind.toLowerCase()}s`];
  const version = {
    name: "v1",
    served: true,
    storage: true,
    subresources: { status: {} },
    schema: { openAPIV3Schema },
  };
  const text = JSON.stringify({
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: { group, names: { kind, plural }, scope: "Namespaced", versions: [version] },
  });
  const crd = readCrd(parseDocuments({ name: kind, text })[0]!);
  await judge.install(crd);
  await judge.waitUntilServed(crd.versions[0]!.definition);
  return crd.versions[0]!.definition;
}
