// The calls to AWS. Each is safe to repeat, and finding nothing is an answer, not an error.
import { IAM, NoSuchEntityException, type IAMClientConfig } from "@aws-sdk/client-iam";

export interface Policy {
  readonly arn: string;
  readonly document: unknown;
}

export interface Role {
  readonly arn: string;
  readonly trust: unknown;
  readonly policyArns: readonly string[];
}

export class Iam {
  private readonly api: IAM;

  constructor(config: IAMClientConfig) {
    this.api = new IAM(config);
  }

  async findPolicy(arn: string): Promise<Policy | undefined> {
    const found = await this.api.getPolicy({ PolicyArn: arn }).catch(ifMissing);
    if (!found) return undefined;
    const version = await this.api.getPolicyVersion({
      PolicyArn: arn,
      VersionId: found.Policy?.DefaultVersionId,
    });
    return { arn, document: decode(version.PolicyVersion?.Document) };
  }

  async createPolicy(name: string, document: object): Promise<void> {
    await this.api.createPolicy({ PolicyName: name, PolicyDocument: JSON.stringify(document) });
  }

  async updatePolicy(arn: string, document: object): Promise<void> {
    // A policy holds at most five versions.
    await this.deleteOldVersions(arn);
    await this.api.createPolicyVersion({
      PolicyArn: arn,
      PolicyDocument: JSON.stringify(document),
      SetAsDefault: true,
    });
  }

  async deletePolicy(arn: string): Promise<void> {
    await this.deleteOldVersions(arn);
    await this.api.deletePolicy({ PolicyArn: arn });
  }

  async findRole(name: string): Promise<Role | undefined> {
    const role = (await this.api.getRole({ RoleName: name }).catch(ifMissing))?.Role;
    if (!role?.Arn) return undefined;
    const { AttachedPolicies = [] } = await this.api.listAttachedRolePolicies({ RoleName: name });
    const policyArns = AttachedPolicies.flatMap(({ PolicyArn }) => PolicyArn ?? []);
    return { arn: role.Arn, trust: decode(role.AssumeRolePolicyDocument), policyArns };
  }

  async createRole(name: string, trust: object): Promise<void> {
    await this.api.createRole({ RoleName: name, AssumeRolePolicyDocument: JSON.stringify(trust) });
  }

  async updateRole(name: string, trust: object, policyArn: string): Promise<void> {
    await this.api.updateAssumeRolePolicy({ RoleName: name, PolicyDocument: JSON.stringify(trust) });
    await this.api.attachRolePolicy({ RoleName: name, PolicyArn: policyArn });
  }

  async deleteRole(name: string, { policyArns }: Role): Promise<void> {
    for (const PolicyArn of policyArns) await this.api.detachRolePolicy({ RoleName: name, PolicyArn });
    await this.api.deleteRole({ RoleName: name });
  }

  private async deleteOldVersions(arn: string): Promise<void> {
    const { Versions = [] } = await this.api.listPolicyVersions({ PolicyArn: arn });
    for (const { VersionId, IsDefaultVersion } of Versions) {
      if (!IsDefaultVersion) await this.api.deletePolicyVersion({ PolicyArn: arn, VersionId });
    }
  }
}

function ifMissing(error: unknown): undefined {
  if (!(error instanceof NoSuchEntityException)) throw error;
}

/** IAM returns documents as URL-encoded JSON. */
function decode(document = "null"): unknown {
  return JSON.parse(decodeURIComponent(document));
}
