import { InputError } from "../../src/base/input-error.js";
import type { Operator } from "../../src/index.js";
import { installationOf } from "../../src/operator/definition.js";
import { rbacManifests, type Manifest } from "../../src/operator/permissions/rbac.js";
import { dnsLabel } from "../../src/schema/metadata/names.js";
import { webhookManifests } from "../../src/webhooks/manifests.js";
import { workloadManifests, type Setup } from "./workload.js";

export interface ManifestsOptions {
  /** The namespace that the operator runs in, which must exist. Default: `default`. */
  readonly namespace?: string | undefined;
  /** The container image. Default: the Deployment's name, with the tag `latest`. */
  readonly image?: string | undefined;
  /** More than 1 needs `coordination`. Default: 1 without it, 2 for `leader` and 3 for `sharded`. */
  readonly replicas?: number | undefined;
  /** Only the ServiceAccount, the roles and their bindings. Default: false. */
  readonly rbacOnly?: boolean | undefined;
}

const defaultReplicas = { none: 1, leader: 2, sharded: 3 };

/** `crdkit manifests`: all that it takes to run an operator in a cluster but its CRDs, in the order to apply it. */
export function manifests(operator: Operator, options: ManifestsOptions = {}): Manifest[] {
  const setup = setupOf(operator, options);
  const rbac = rbacManifests(setup.operator, setup.installation);
  if (options.rbacOnly) return rbac;
  return [...rbac, ...workloadManifests(setup), ...webhookManifests(setup.operator, setup.installation)];
}

export function setupOf({ "~definition": operator }: Operator, options: ManifestsOptions): Setup {
  const { mode } = operator.coordination;
  const { namespace = "default", replicas = defaultReplicas[mode] } = options;
  const installation = installationOf(operator, namespace);
  const { image = `${installation.name}:latest` } = options;

  demand(dnsLabel.test(namespace), "--namespace", `must be ${dnsLabel.expected}`);
  demand(/^\w[\w.:/@-]*$/.test(image), "--image", "must name an image, such as registry.example.com/app:1.0");
  demand(Number.isInteger(replicas) && replicas >= 1, "--replicas", "must be a whole number, 1 or more");
  demand(
    replicas === 1 || mode !== "none",
    "--replicas",
    'each replica would handle every object; give the operator `coordination: "leader"` or `"sharded"`',
  );
  return { operator, installation, image, replicas };
}

export function demand(met: boolean, option: string, reason: string): void {
  if (!met) throw new InputError({ file: option }, reason);
}
