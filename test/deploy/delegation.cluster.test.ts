import { webcrypto } from "node:crypto";
import "reflect-metadata";
import { Pkcs10CertificateRequestGenerator } from "@peculiar/x509";
import { expect, onTestFinished, test } from "vitest";
import { CertificateSigningRequest } from "../../generated/k8s/certificates.k8s.io/v1/CertificateSigningRequest.js";
import { ClusterRole } from "../../generated/k8s/rbac.authorization.k8s.io/v1/ClusterRole.js";
import { Role } from "../../generated/k8s/rbac.authorization.k8s.io/v1/Role.js";
import { RoleBinding } from "../../generated/k8s/rbac.authorization.k8s.io/v1/RoleBinding.js";
import { loopbackCertificate } from "../../src/base/certificate.js";
import { Client, ForbiddenError } from "../../src/index.js";
import { delegationAdvice } from "../../src/operator/permissions/delegation.js";
import { rulesOf } from "../../src/operator/permissions/derive.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { ConfigMap, nothing, observed, operatorOf, rules } from "./support.js";

const adviceFor = (options: object) => delegationAdvice(rulesOf(operatorOf(options)["~definition"], "home"));
const owning = (kind: any) => [ConfigMap.reconcile({ id: "own", owns: [kind] }, nothing)];
const secretReading = [{ apiGroups: [""], resources: ["secrets"], verbs: ["get"] }];
const signerName = "delegation.test/signer";

/** The permission that a piece of advice names, as its reader would copy it. */
function permissionIn(advice: string, name: string) {
  const literal = /\{.*\}/.exec(advice)![0];
  return { ...JSON.parse(literal.replace(/(\w+):/g, '"$1":')), names: [name] };
}

async function bind(client: Client, namespace: string) {
  await cluster.client.apply(ClusterRole, { metadata: { name: "delegation" }, rules: secretReading });
  const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "delegation" };
  await client.apply(RoleBinding, { metadata: { name: "a", namespace }, roleRef });
}

async function escalate(client: Client, namespace: string) {
  await client.apply(Role, { metadata: { name: "delegation", namespace }, rules: secretReading });
}

async function newRequest() {
  const signingAlgorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
  const keys = await webcrypto.subtle.generateKey(signingAlgorithm, false, ["sign", "verify"]);
  const request = await Pkcs10CertificateRequestGenerator.create({ name: "CN=a", keys, signingAlgorithm });
  const { metadata } = await cluster.client.create(CertificateSigningRequest, {
    metadata: { generateName: "delegation-" },
    spec: { signerName, request: btoa(request.toString("pem")), usages: ["client auth"] },
  });
  return `/apis/certificates.k8s.io/v1/certificatesigningrequests/${metadata.name}`;
}

async function approve(client: Client) {
  const path = await newRequest();
  const status = { conditions: [{ type: "Approved", status: "True" }] };
  await client.request({ method: "PATCH", path: `${path}/approval`, body: { status } });
  return path;
}

async function sign(client: Client) {
  const status = { certificate: btoa(loopbackCertificate("a").cert) };
  await client.request({
    method: "PATCH",
    path: `${await approve(cluster.client)}/status`,
    body: { status },
  });
}

const onRequests = [CertificateSigningRequest.reconcile({ id: "decide" }, nothing)];

describeCluster("a write that gives rights to someone else", () => {
  test.each([
    ["bind", owning(RoleBinding), "delegation", bind],
    ["escalate", owning(Role), "delegation", escalate],
    ["approve", onRequests, signerName, approve],
    ["sign", onRequests, signerName, sign],
  ])("is refused until the advice to add %s is followed", async (verb, handlers, name, write) => {
    const namespace = await cluster.newNamespace();
    const options = { handlers, namespaces: [namespace] };
    async function writeWith(permissions: object[]) {
      const kubeConfig = await cluster.kubeConfigForOperator(
        operatorOf({ ...options, permissions }),
        namespace,
      );
      const client = new Client({ kubeConfig });
      onTestFinished(() => client.close());
      await write(client, namespace);
    }

    await expect(writeWith([])).rejects.toThrow(ForbiddenError);
    const permission = permissionIn(
      adviceFor(options).find((text) => text.includes(`["${verb}"]`))!,
      name,
    );
    await writeWith([permission]);
    expect(adviceFor({ ...options, permissions: [permission] })).toEqual([]);
  });

  test("is warned of at the start, even to an administrator, and its verb is not derived", async () => {
    const options = { handlers: owning(RoleBinding), namespaces: [await cluster.newNamespace()] };
    const { operator, complaints } = observed({ ...options, kubeConfig: cluster.kubeConfig });
    await operator.start();
    expect(complaints.map(({ msg }) => msg)).toEqual([expect.stringContaining('verbs: ["bind"]')]);
    expect(rules(options).join()).not.toMatch(/\bbind\b/);
    expect(
      adviceFor({ handlers: [ConfigMap.reconcile({ id: "a", reads: [RoleBinding] }, nothing)] }),
    ).toEqual([]);
  });
});
