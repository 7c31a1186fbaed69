// `npm start`: the signer at work on a throwaway control plane.
import { X509Certificate } from "node:crypto";
import { Operator } from "crdkit";
import { ControlPlaneUnavailableError, runHandlers, startControlPlane } from "crdkit/testing";
import { CertificateRequest } from "../../generated/cert-manager.io/v1/CertificateRequest.js";
import { Authority } from "./authority.js";
import { signerHandlers, signerName } from "./handlers.js";
import { approval, requestFor } from "./request.js";

type Status = CertificateRequest["status"];

const handlers = signerHandlers(await Authority.generate());
const request = await requestFor("shop.example.com", "default");

async function onControlPlane(): Promise<Status> {
  console.error("Starting etcd and kube-apiserver on loopback…");
  const plane = await startControlPlane({ crds: new URL("crd.yaml", import.meta.url) });
  const operator = new Operator({ name: signerName, handlers, kubeConfig: plane.kubeConfig });
  try {
    await operator.start();
    console.error("Creating a CertificateRequest, and approving it…");
    const { metadata } = await plane.client.create(request);
    await plane.client.patchStatus(CertificateRequest, metadata, approval);
    for await (const { object } of plane.client.watch(CertificateRequest, {
      signal: AbortSignal.timeout(60_000),
    })) {
      if (object.status?.conditions?.some(({ type }) => type === "Ready")) return object.status;
    }
    throw new Error("The signer did not answer within a minute.");
  } finally {
    await operator.stop();
    await plane.stop();
  }
}

async function withoutCluster(error: unknown): Promise<Status> {
  if (!(error instanceof ControlPlaneUnavailableError) || process.env.CI === "true") throw error;
  console.error(`LEFT OUT: the real API server. The handlers run in memory instead.\n${error.message}`);
  const conditions = [{ type: "Approved", status: "True" }] as const;
  return (await runHandlers(handlers, { ...request, status: { conditions } })).status;
}

function show(status: Status): void {
  const shorten = (_key: string, value: unknown): unknown =>
    typeof value === "string" && value.length > 60 ? `${value.slice(0, 48)}…` : value;
  console.log(`\nstatus: ${JSON.stringify(status, shorten, 2)}\n`);

  const parse = (base64 = ""): X509Certificate => new X509Certificate(Buffer.from(base64, "base64"));
  const [certificate, ca] = [parse(status?.certificate), parse(status?.ca)];
  if (!certificate.verify(ca.publicKey)) throw new Error("The certificate does not verify against the CA.");
  console.log(`The certificate for ${certificate.subject} verifies against ${ca.subject}.`);
}

show(await onControlPlane().catch(withoutCluster));
