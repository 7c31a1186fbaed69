// Helm and kustomize rename an operator's objects, and choose its namespaces, long after its code was written.
import { join } from "node:path";
import { checkNamespaces } from "../handlers/namespaces.js";
import { dnsLabel, dnsSubdomain, type NameRule } from "../schema/metadata/names.js";
import { nameVariables, type WebhooksDefinition } from "../webhooks/definition.js";
import type { OperatorDefinition } from "./definition.js";

/** What a pod can tell its operator. An empty variable counts as unset. */
export const podVariables = {
  ...nameVariables,
  certificateFolder: "CRDKIT_WEBHOOK_CERT_DIR",
  namespaces: "CRDKIT_NAMESPACES",
  leaseName: "CRDKIT_LEASE_NAME",
} as const;

type Environment = Readonly<Record<string, string | undefined>>;

/** Leaves room for the suffixes of the shards' Leases and of a preemption's. */
const leaseName: NameRule = {
  test: (name) => name.length <= 200 && dnsSubdomain.test(name),
  expected: dnsSubdomain.expected.replace("253", "200"),
};

/** The operator as it runs in this environment. What prints manifests uses the definition without it. */
export function inEnvironment(
  operator: OperatorDefinition,
  env: Environment = process.env,
): OperatorDefinition {
  const { namespaces, coordination, webhooks } = operator;
  return {
    ...operator,
    namespaces: namespacesIn(env) ?? namespaces,
    coordination: { ...coordination, leaseName: nameIn(env, "leaseName", leaseName) },
    webhooks: webhooks && webhooksIn(env, webhooks),
  };
}

function webhooksIn(env: Environment, webhooks: WebhooksDefinition): WebhooksDefinition {
  const { names, certificate } = webhooks;
  const folder = env[podVariables.certificateFolder];
  return {
    ...webhooks,
    names: {
      service: nameIn(env, "service", dnsLabel) ?? names.service,
      secret: nameIn(env, "secret", dnsSubdomain) ?? names.secret,
      onMutate: nameIn(env, "onMutate", dnsSubdomain) ?? names.onMutate,
      onValidate: nameIn(env, "onValidate", dnsSubdomain) ?? names.onValidate,
    },
    certificate: folder
      ? { certFile: join(folder, "tls.crt"), keyFile: join(folder, "tls.key") }
      : certificate,
  };
}

function nameIn(env: Environment, setting: keyof typeof podVariables, rule: NameRule): string | undefined {
  const variable = podVariables[setting];
  const name = env[variable]?.trim();
  if (!name) return undefined;
  if (rule.test(name)) return name;
  throw new TypeError(`${variable}: ${JSON.stringify(name)} must be ${rule.expected}.`);
}

function namespacesIn(env: Environment): string[] | undefined {
  const text = env[podVariables.namespaces]?.trim();
  if (!text) return undefined;
  const namespaces = [...new Set(text.split(",").map((name) => name.trim()))];
  checkNamespaces(namespaces, podVariables.namespaces);
  return namespaces;
}
