import { isDeepStrictEqual } from "node:util";
import type { IAMClientConfig } from "@aws-sdk/client-iam";
import { Operator, type Duration, type OperatorOptions } from "crdkit";
import { ServiceAccount } from "crdkit/k8s";
import { IamRole } from "../../generated/iam.example.com/v1/IamRole.js";
import { nameOf, policyArnOf, policyOf, trustOf, type Account } from "./documents.js";
import { Iam } from "./iam.js";

export interface IamRoleOptions extends Partial<OperatorOptions> {
  readonly account: Account;
  /** Default: the AWS SDK's own, from the environment. */
  readonly aws?: IAMClientConfig;
  /** How often to look for changes made in AWS. Default: 5m. */
  readonly every?: Duration;
}

export function iamRoleOperator({ account, aws = {}, every = "5m", ...options }: IamRoleOptions): Operator {
  const iam = new Iam(aws);
  const onError = ({ error }: { error: Error }) =>
    IamRole.status().setCondition({
      type: "Ready",
      status: "False",
      reason: "Failed",
      message: error.message,
    });

  const policy = IamRole.external(
    {
      into: "policyArn",
      every,
      onError,
      observe: ({ object }) => iam.findPolicy(policyArnOf(object, account)),
    },
    {
      create: ({ object }) => iam.createPolicy(nameOf(object, account), policyOf(object)),
      upToDate: ({ object, observed }) => isDeepStrictEqual(observed.document, policyOf(object)),
      update: ({ object, observed }) => iam.updatePolicy(observed.arn, policyOf(object)),
      delete: ({ observed }) => iam.deletePolicy(observed.arn),
      status: ({ observed }) => observed.arn,
    },
  );

  // Made after the policy, and so deleted before it, as IAM demands.
  const role = IamRole.external(
    {
      into: "roleArn",
      after: [policy],
      every,
      onError,
      observe: ({ object }) => iam.findRole(nameOf(object, account)),
    },
    {
      create: ({ object }) => iam.createRole(nameOf(object, account), trustOf(object, account)),
      upToDate: ({ object, observed }) =>
        observed.policyArns.includes(policyArnOf(object, account)) &&
        isDeepStrictEqual(observed.trust, trustOf(object, account)),
      update: ({ object }) =>
        iam.updateRole(nameOf(object, account), trustOf(object, account), policyArnOf(object, account)),
      delete: ({ object, observed }) => iam.deleteRole(nameOf(object, account), observed),
      status: ({ observed }) => observed.arn,
    },
  );

  const serviceAccount = IamRole.reconcile(
    {
      id: "service-account",
      after: [role],
      field: ["spec", "status.roleArn"],
      owns: [ServiceAccount],
      onError,
    },
    async ({ object: { metadata, status }, apply }) => {
      const annotations = { "eks.amazonaws.com/role-arn": status?.roleArn ?? "" };
      await apply(new ServiceAccount({ metadata: { name: metadata.name, annotations } }));
      return IamRole.status().setCondition({ type: "Ready", status: "True", reason: "Provisioned" });
    },
  );

  return new Operator({ name: "iam.example.com", handlers: [policy, role, serviceAccount], ...options });
}

const { AWS_ACCOUNT_ID: id = "123456789012", OIDC_ISSUER: issuer = "oidc.example.com" } = process.env;

export default iamRoleOperator({ account: { id, issuer } });
