import type { Handler } from "crdkit";
import { CertificateRequest } from "../../generated/cert-manager.io/v1/CertificateRequest.js";
import type { Authority } from "./authority.js";

/** The operator's name, and the `issuerRef.group` that it answers to. */
export const signerName = "signer.example.com";

function condition(request: CertificateRequest, type: string) {
  return request.status?.conditions?.find((candidate) => candidate.type === type);
}

function isReady(request: CertificateRequest): boolean {
  return condition(request, "Ready")?.status === "True";
}

/** Meant for this signer, approved, and neither issued nor given up on. */
function approved({ object }: { object: CertificateRequest }): boolean {
  return (
    object.spec?.issuerRef.group === signerName &&
    condition(object, "Approved")?.status === "True" &&
    condition(object, "Denied")?.status !== "True" &&
    !isReady(object) &&
    object.status?.failureTime === undefined
  );
}

export function signerHandlers(authority: Pick<Authority, "pemBytes" | "sign">): Handler[] {
  const ca = CertificateRequest.onCreate({ into: "ca", when: approved }, () => authority.pemBytes);

  const certificate = CertificateRequest.onCreate(
    {
      into: "certificate",
      when: approved,
      onError: ({ error, final }) =>
        CertificateRequest.status()
          .setCondition({
            type: "Ready",
            status: "False",
            reason: final ? "Failed" : "Pending",
            message: error.message,
          })
          .failureTime(final ? new Date() : undefined),
    },
    ({ object }) => authority.sign(object.spec),
  );

  const ready = CertificateRequest.onCreate({ id: "ready", after: [ca, certificate], done: isReady }, () =>
    CertificateRequest.status().setCondition({ type: "Ready", status: "True", reason: "Issued" }),
  );

  return [ca, certificate, ready];
}
