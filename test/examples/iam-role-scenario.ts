import { readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { IAM } from "@aws-sdk/client-iam";
import type { Client } from "crdkit";
import { ServiceAccount } from "crdkit/k8s";
import { load } from "js-yaml";
import { expect } from "vitest";
import { iamRoleOperator, type IamRoleOptions } from "../../examples/iam-role/operator.js";
import { IamRole } from "../../generated/iam.example.com/v1/IamRole.js";
import { freePorts } from "../../src/testing/ports.js";
import { startTethered, tetheredDirectory } from "../../src/testing/tether.js";
import { waitUntil } from "../../src/testing/wait.js";
import { programFrom } from "../support/programs.js";

export const iamRoleCrd = new URL("../../examples/iam-role/crd.yaml", import.meta.url);
export const motoServer = await programFrom(["moto", "flask", "flask-cors"], "moto_server");

const sample: any = load(readFileSync(new URL("sample.yaml", iamRoleCrd), "utf8"));
const account = { id: "123456789012", issuer: "oidc.example.com" };

/** Starts an AWS emulator on loopback. `config` takes a client to it and to nothing else. */
export async function startAws() {
  const [port] = await freePorts(1);
  const folder = await tetheredDirectory(join(tmpdir(), "crdkit-moto-"));
  const env = { PATH: process.env.PATH, HOME: folder.path, AWS_EC2_METADATA_DISABLED: "true" };
  const server = startTethered(
    [motoServer!, "-H", "127.0.0.1", "-p", String(port)],
    join(folder.path, "log"),
    env,
  );
  const config = {
    endpoint: `http://127.0.0.1:${port}`,
    region: "us-east-1",
    defaultsMode: "standard" as const,
    credentials: { accessKeyId: "test", secretAccessKey: "test" },
  };
  const iam = new IAM(config);
  await waitUntil(
    () => iam.listRoles().then(Boolean, () => false),
    () => `moto_server does not answer:\n${server.output()}`,
  );
  return { config, iam, stop: () => server.stop().then(folder.remove) };
}

export type Aws = Awaited<ReturnType<typeof startAws>>;

/** The example's sample in one namespace. Each step resolves once a running operator has done its part. */
export function iamRoleScenario(client: Client, namespace: string, { config, iam }: Aws) {
  const ref = { name: "reports", namespace };
  const ours = (name = "") => name.startsWith(`${namespace}-reports-`);
  const roles = async () => (await iam.listRoles()).Roles!.filter(({ RoleName }) => ours(RoleName));
  const policies = async () =>
    (await iam.listPolicies({ Scope: "Local" })).Policies!.filter(({ PolicyName }) => ours(PolicyName));
  const statementOf = (document = "") => JSON.parse(decodeURIComponent(document)).Statement[0];

  /** What AWS and the cluster hold, without the names and times that differ from run to run. */
  async function state() {
    const object = await client.get(IamRole, ref);
    const { roleArn, policyArn, conditions } = object?.status ?? {};
    const annotations = (await client.get(ServiceAccount, ref))?.metadata.annotations;
    return {
      ready: conditions?.map(
        ({ status, observedGeneration }) =>
          `${status}${observedGeneration === object?.metadata.generation ? "" : " (stale)"}`,
      )[0],
      policies: await Promise.all(
        (await policies()).map(async ({ Arn, DefaultVersionId }) => {
          const { PolicyVersion } = await iam.getPolicyVersion({
            PolicyArn: Arn,
            VersionId: DefaultVersionId,
          });
          return { inStatus: Arn === policyArn, actions: statementOf(PolicyVersion?.Document).Action };
        }),
      ),
      roles: await Promise.all(
        (await roles()).map(async ({ Arn, RoleName, AssumeRolePolicyDocument }) => ({
          inStatus: Arn === roleArn,
          onServiceAccount: Arn === annotations?.["eks.amazonaws.com/role-arn"],
          attached: (await iam.listAttachedRolePolicies({ RoleName })).AttachedPolicies?.map(
            ({ PolicyArn }) => PolicyArn === policyArn,
          ),
          trustsServiceAccount: JSON.stringify(statementOf(AssumeRolePolicyDocument)).includes(
            `"system:serviceaccount:${namespace}:reports"`,
          ),
        })),
      ),
    };
  }
  const reaches = (expected: object) =>
    expect.poll(() => state().catch(String), { interval: 200 }).toEqual(expected);
  const provisioned = (actions = ["s3:GetObject"]) =>
    reaches({
      ready: "True",
      policies: [{ inStatus: true, actions }],
      roles: [{ inStatus: true, onServiceAccount: true, attached: [true], trustsServiceAccount: true }],
    });

  const steps = {
    async create() {
      await client.create(IamRole, { ...sample, metadata: ref });
      await provisioned();
    },
    async allow(actions: string[]) {
      await client.patch(IamRole, ref, { spec: { statements: [{ actions, resources: ["*"] }] } });
      await provisioned(actions);
    },
    /** Deletes the role and the policy behind the operator's back. It does not wait. */
    async sabotage() {
      const [{ RoleName }] = (await roles()) as any;
      const [{ Arn: PolicyArn }] = (await policies()) as any;
      await iam.detachRolePolicy({ RoleName, PolicyArn });
      await Promise.all([iam.deleteRole({ RoleName }), iam.deletePolicy({ PolicyArn })]);
    },
    async remove() {
      await client.delete(IamRole, ref);
      await reaches({ ready: undefined, policies: [], roles: [] });
    },
  };

  return {
    ...steps,
    ref,
    state,
    provisioned,
    operator: (options: Partial<IamRoleOptions>) =>
      iamRoleOperator({ account, aws: config, namespaces: [namespace], ...options }),
    /** An object's whole life, for a test that supplies the operator. It ends with nothing left. */
    async run() {
      await steps.create();
      await steps.allow(["s3:PutObject"]);
      await steps.remove();
    },
  };
}
