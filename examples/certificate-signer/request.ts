import "reflect-metadata";
import { webcrypto } from "node:crypto";
import * as x509 from "@peculiar/x509";
import { CertificateRequest } from "../../generated/cert-manager.io/v1/CertificateRequest.js";
import { signerName } from "./handlers.js";

/** What cert-manager would create for a server certificate, with a new key. */
export async function requestFor(host: string, namespace: string): Promise<CertificateRequest> {
  const algorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
  const csr = await x509.Pkcs10CertificateRequestGenerator.create({
    name: [{ CN: [host] }],
    keys: await webcrypto.subtle.generateKey(algorithm, false, ["sign", "verify"]),
    signingAlgorithm: algorithm,
    extensions: [new x509.SubjectAlternativeNameExtension([{ type: "dns", value: host }])],
  });
  return new CertificateRequest({
    metadata: { name: host, namespace },
    spec: {
      issuerRef: { group: signerName, kind: "Issuer", name: "example" },
      request: Buffer.from(csr.toString("pem")).toString("base64"),
      usages: ["digital signature", "server auth"],
    },
  });
}

/** What an approver would write. */
export const approval = CertificateRequest.status().setCondition({
  type: "Approved",
  status: "True",
  reason: "Policy",
});
