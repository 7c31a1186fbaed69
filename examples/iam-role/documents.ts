import { createHash } from "node:crypto";
import type { Handled, Stored } from "crdkit";
import type { IamRole } from "../../generated/iam.example.com/v1/IamRole.js";

export interface Account {
  /** The AWS account's number. */
  readonly id: string;
  /** The cluster's OpenID Connect issuer, without `https://`. */
  readonly issuer: string;
}

/**
 * Names both the role and the policy. It is worked out, never remembered, so a crash cannot orphan either.
 * The digest tells clusters apart, and names that would be alike once joined or cut to IAM's 64 characters.
 */
export function nameOf({ metadata: { namespace, name } }: Stored<IamRole>, { issuer }: Account): string {
  const digest = createHash("sha256").update(`${issuer} ${namespace} ${name}`).digest("hex");
  return `${`${namespace}-${name}`.slice(0, 47)}-${digest.slice(0, 16)}`;
}

export function policyArnOf(object: Stored<IamRole>, account: Account): string {
  return `arn:aws:iam::${account.id}:policy/${nameOf(object, account)}`;
}

export function policyOf({ spec }: Handled<IamRole>): object {
  const Statement = spec.statements.map(({ effect, actions, resources }) => ({
    Effect: effect,
    Action: actions,
    Resource: resources,
  }));
  return { Version: "2012-10-17", Statement };
}

/** Lets only the ServiceAccount of the same name assume the role. */
export function trustOf({ metadata: { namespace, name } }: Stored<IamRole>, { id, issuer }: Account): object {
  const statement = {
    Effect: "Allow",
    Principal: { Federated: `arn:aws:iam::${id}:oidc-provider/${issuer}` },
    Action: "sts:AssumeRoleWithWebIdentity",
    Condition: {
      StringEquals: {
        [`${issuer}:sub`]: `system:serviceaccount:${namespace}:${name}`,
        [`${issuer}:aud`]: "sts.amazonaws.com",
      },
    },
  };
  return { Version: "2012-10-17", Statement: [statement] };
}
