// `defineCrd`, the manifests and the operator all write a CRD's conversion. They agree, so that none changes a
// field of another's.

export const defaultWebhookPort = 9443;

/** One path serves every CRD, since each object names its own kind. */
export const conversionPath = "/convert";

/** A CRD's `spec.conversion`. */
export function conversionSpec(
  clientConfig: object,
  conversionReviewVersions: readonly string[] = ["v1"],
): object {
  return {
    strategy: "Webhook",
    webhook: { conversionReviewVersions, clientConfig },
  };
}
