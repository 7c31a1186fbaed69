import { Operator } from "crdkit";
import { crashTest } from "crdkit/testing";
import { expect, onTestFinished, test } from "vitest";
import { Authority } from "../../examples/certificate-signer/authority.js";
import { signerHandlers, signerName } from "../../examples/certificate-signer/handlers.js";
import { approval, requestFor } from "../../examples/certificate-signer/request.js";
import { CertificateRequest } from "../../generated/cert-manager.io/v1/CertificateRequest.js";
import { iamRoleCrd, iamRoleScenario, motoServer, startAws } from "../examples/iam-role-scenario.js";
import { cluster, describeCluster } from "../support/cluster.js";

const { kubeConfig } = cluster;

describeCluster("a crash at any write is survived by", () => {
  test("the certificate signer", async () => {
    await cluster.installCrds(process.env.CERTIFICATE_REQUEST_CRD ?? "examples/certificate-signer/crd.yaml");
    const authority = await Authority.generate();
    const name = "shop.example.com";
    const { crashes } = await crashTest({
      kubeConfig,
      operator: () => new Operator({ name: signerName, handlers: signerHandlers(authority) }),
      steps: {
        request: async ({ client, namespace }) => client.create(await requestFor(name, namespace)),
        approve: ({ client, namespace }) =>
          client.patchStatus(CertificateRequest, { name, namespace }, approval),
      },
      ignore: ["spec.request", "status.certificate"],
    });
    expect(crashes.length).toBeGreaterThanOrEqual(2);
  });

  test.skipIf(!motoServer)("iam-role", { timeout: 240_000 }, async () => {
    const [aws] = await Promise.all([startAws(), cluster.installCrds(iamRoleCrd)]);
    onTestFinished(() => aws.stop());
    const scenario = ({ client, namespace }) => iamRoleScenario(client, namespace, aws);
    const { crashes } = await crashTest({
      kubeConfig,
      operator: (run) => scenario(run).operator({}),
      steps: {
        create: (run) => scenario(run).create(),
        change: (run) => scenario(run).allow(["s3:PutObject"]),
        remove: (run) => scenario(run).remove(),
      },
      outside: (run) => scenario(run).state(),
      // ARNs hold a digest of the namespace. `state` checks that they name the right things.
      ignore: ["status.policyArn", "status.roleArn", "metadata.annotations"],
    });
    expect(crashes.length).toBeGreaterThanOrEqual(10);
  });
});
