import { InputError } from "../../src/base/input-error.js";
import { manifestOf } from "../../src/crd/bundle.js";
import { conversionPath, conversionSpec } from "../../src/crd/conversion.js";
import type { Crd } from "../../src/crd/crd.js";
import type { Manifest } from "../../src/operator/permissions/rbac.js";
import { lastAppliedAnnotation } from "../../src/schema/content.js";
import { dnsSubdomain } from "../../src/schema/metadata/names.js";
import { crdKind } from "../../src/webhooks/manifests.js";
import type { Setup } from "./workload.js";

/**
 * A CRD to install with the operator. If the operator converts it, `spec.conversion` says what the operator would
 * write, but for the caBundle. So applying it again changes nothing, and no object is ever stored unconverted.
 */
export function crdManifest(crd: Crd, { operator: { webhooks }, installation }: Setup): Manifest {
  if (!dnsSubdomain.test(crd.name)) {
    const reason = `the CRD's plural and group must form ${dnsSubdomain.expected}`;
    throw new InputError(crd.document.placeOf(["spec"]), reason);
  }
  const { metadata, spec } = manifestOf(crd) as Pick<Manifest, "metadata"> & { spec: object };
  const annotations = Object.entries(metadata.annotations ?? {}).filter(
    ([key]) => key !== lastAppliedAnnotation,
  );
  const { namespace } = installation;
  const service = { name: webhooks?.names.service, namespace, path: conversionPath, port: webhooks?.port };
  return {
    apiVersion: crdKind.apiVersion,
    kind: crdKind.kind,
    metadata: {
      name: crd.name,
      ...(metadata.labels && { labels: metadata.labels }),
      ...(annotations.length > 0 && { annotations: Object.fromEntries(annotations) }),
    },
    spec: {
      ...spec,
      ...(webhooks?.conversions.has(crd.name) && { conversion: conversionSpec({ service }) }),
    },
  };
}
