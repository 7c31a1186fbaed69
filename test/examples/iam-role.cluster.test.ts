import { startFaultProxy } from "crdkit/testing";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { IamRole } from "../../generated/iam.example.com/v1/IamRole.js";
import { kubeConfigForOperator } from "../../src/testing/control-plane/operator-account.js";
import { planOf } from "../inspect/agreement.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { recordLogs } from "../support/logs.js";
import { iamRoleCrd, iamRoleScenario, motoServer, startAws, type Aws } from "./iam-role-scenario.js";

let aws: Aws;

async function setUp() {
  const scenario = iamRoleScenario(cluster.client, await cluster.newNamespace(), aws);
  const logs = recordLogs();
  async function start(options = {}) {
    const operator = scenario.operator({ kubeConfig: cluster.kubeConfig, logger: logs.logger, ...options });
    onTestFinished(() => operator.stop());
    await operator.start();
    return operator;
  }
  const complaints = () => logs.lines.filter(({ level }) => level === "warn" || level === "error");
  return { ...scenario, start, complaints };
}

describeCluster("the iam-role example", () => {
  describe.skipIf(!motoServer)("against an AWS emulator", () => {
    beforeAll(async () => {
      [aws] = await Promise.all([startAws(), cluster.installCrds(iamRoleCrd)]);
    });
    afterAll(() => aws?.stop());

    test("makes, updates and removes a policy, an attached role and an annotated ServiceAccount, under its generated RBAC", async () => {
      const s = await setUp();
      await s.start({
        kubeConfig: await kubeConfigForOperator(cluster.kubeConfig, s.operator({}), s.ref.namespace),
      });
      await s.run();
      expect(s.complaints()).toEqual([]);
    });

    test("plan lists what is missing in AWS and makes none of it, and is empty once that is made", async () => {
      const s = await setUp();
      const plan = () => planOf(s.operator({}));
      const operator = await s.start();
      await s.create();
      await operator.stop();
      expect(await plan()).toMatchObject({ changes: [], incomplete: [] });
      await s.sabotage();
      const before = await s.state();
      expect((await plan()).changes).toContainEqual(
        expect.objectContaining({ action: "run", kind: "IamRole" }),
      );
      expect(await s.state()).toEqual(before);
    });

    test("what was deleted behind its back comes back after a spec change", async () => {
      const s = await setUp();
      await s.start();
      await s.create();
      await s.sabotage();
      await s.allow(["s3:ListBucket"]);
      expect(s.complaints()).toEqual([]);
    });

    test("what was deleted behind its back comes back after a restart", async () => {
      const s = await setUp();
      const first = await s.start();
      await s.create();
      await first.stop();
      await s.sabotage();
      await s.start();
      await s.provisioned();
      expect(s.complaints()).toEqual([]);
    });

    test("what was deleted behind its back comes back after mere waiting, with no conflict", async () => {
      const s = await setUp();
      const proxy = await startFaultProxy(cluster.kubeConfig);
      onTestFinished(() => proxy.stop());
      await s.start({ kubeConfig: proxy.kubeConfig, every: "1s" });
      await s.create();
      // AWS refuses the deletion if the operator happens to re-attach the policy halfway.
      await expect.poll(() => s.sabotage().catch(String), { interval: 200 }).toBeUndefined();
      await s.provisioned();
      expect(proxy.find(({ code }) => code === 409)).toEqual([]);
    });

    test("Ready turns False while AWS cannot be reached, and True again afterwards", async () => {
      const s = await setUp();
      let down = false;
      // Credentials that are about to expire are asked for on every call.
      const credentials = async () => {
        if (down) throw new Error("AWS is down");
        return { ...aws.config.credentials, expiration: new Date(Date.now() + 60_000) };
      };
      await s.start({ aws: { ...aws.config, credentials }, every: "500ms" });
      await s.create();
      down = true;
      await expect
        .poll(async () => (await cluster.client.get(IamRole, s.ref))?.status?.conditions)
        .toMatchObject([{ status: "False", message: "AWS is down" }]);
      down = false;
      await s.provisioned();
    });
  });
});
