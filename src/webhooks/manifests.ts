// What a cluster needs in order to call an operator's webhooks. Nothing here does I/O.
import { groupOf, versionOf, type Admission } from "../handlers/webhooks/define.js";
import { admissionPath, webhookName, type WebhooksDefinition } from "./definition.js";
import { selectorsOf, type Selecting } from "./selectors.js";

/** The part of an operator's definition that webhooks depend on. */
export interface WithWebhooks {
  readonly name: string;
  readonly namespaces: readonly string[] | undefined;
  readonly webhooks: WebhooksDefinition | undefined;
}

/** Where an operator is installed: the name of its objects, and the labels of its pods. */
export interface Home {
  readonly name: string;
  readonly namespace: string;
  readonly labels: Readonly<Record<string, string>>;
}

export type WebhookManifest = {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: { readonly name: string };
  readonly [field: string]: unknown;
};

/** How the API server reaches one path of the webhook server. */
export type ClientConfig = (path: string) => object;

const admissionApi = { apiVersion: "admissionregistration.k8s.io/v1", namespaced: false };

export const configurationKinds = {
  onMutate: {
    ...admissionApi,
    kind: "MutatingWebhookConfiguration",
    plural: "mutatingwebhookconfigurations",
  },
  onValidate: {
    ...admissionApi,
    kind: "ValidatingWebhookConfiguration",
    plural: "validatingwebhookconfigurations",
  },
} as const;

export type ConfigurationKind = (typeof configurationKinds)[Admission["type"]];

export const crdKind = {
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  plural: "customresourcedefinitions",
  namespaced: false,
};

/** The Service and the webhook configurations; none for an operator without webhooks. */
export function webhookManifests(operator: WithWebhooks, home: Home): WebhookManifest[] {
  if (!operator.webhooks) return [];
  const { names, port } = operator.webhooks;
  const { namespace, labels } = home;
  const metadata = { name: names.service, namespace, labels };
  const spec = { selector: labels, ports: [{ name: "https", port, targetPort: port }] };
  const vital = [...new Set([namespace, "kube-system"])];
  return [
    { apiVersion: "v1", kind: "Service", metadata, spec },
    ...configurations(operator, throughService(metadata, port), vital).map((configuration) => ({
      ...configuration,
      metadata: { ...configuration.metadata, labels },
    })),
  ];
}

function throughService({ name, namespace }: Pick<Home, "name" | "namespace">, port: number): ClientConfig {
  return (path) => ({ service: { name, namespace, path, port } });
}

/** One configuration for each type of admission handler that the operator has. */
export function configurations(
  { name, namespaces, webhooks }: WithWebhooks,
  clientConfig: ClientConfig,
  vital: readonly string[],
): WebhookManifest[] {
  if (!webhooks) return [];
  return configurationsOf(webhooks).map(({ kind: { apiVersion, kind }, name: configuration, handlers }) => ({
    apiVersion,
    kind,
    metadata: { name: configuration },
    webhooks: handlers.flatMap((handler) =>
      webhookEntries(handler, clientConfig, { operator: name, namespaces, vital }),
    ),
  }));
}

/** `/scale` has an entry of its own, because a Scale has no labels, finalizers or annotations to select by. */
function webhookEntries(handler: Admission, clientConfig: ClientConfig, selecting: Selecting): object[] {
  const { plural } = handler.kind;
  const others = handler.subresources.filter((name) => name !== "scale").map((name) => `${plural}/${name}`);
  const entry = webhookEntry(handler, [plural, ...new Set(others)], clientConfig, selecting);
  if (!handler.subresources.includes("scale")) return [entry];
  const unfiltered: Admission = { ...handler, operations: ["UPDATE"], labels: {}, bookkeeping: true };
  const forScale = webhookEntry(unfiltered, [`${plural}/scale`], clientConfig, selecting);
  return [entry, { ...forScale, name: `scale.${webhookName(handler)}` }];
}

function webhookEntry(
  handler: Admission,
  resources: readonly string[],
  clientConfig: ClientConfig,
  selecting: Selecting,
): object {
  const { kind, operations, failurePolicy, timeoutSeconds } = handler;
  const { apiVersion } = kind;
  return {
    name: webhookName(handler),
    admissionReviewVersions: ["v1"],
    clientConfig: clientConfig(admissionPath(handler)),
    rules: [
      {
        apiGroups: [groupOf(apiVersion)],
        apiVersions: [versionOf(apiVersion)],
        resources,
        operations,
      },
    ],
    // A write in another version is converted to the handler's, and so cannot slip past it.
    matchPolicy: "Equivalent",
    sideEffects: "NoneOnDryRun",
    failurePolicy,
    timeoutSeconds,
    ...selectorsOf(handler, selecting),
  };
}

/** A webhook configuration that the operator needs, and the handlers that it must list. */
export interface NeededConfiguration {
  readonly type: Admission["type"];
  readonly kind: ConfigurationKind;
  readonly name: string;
  readonly handlers: readonly Admission[];
}

export function configurationsOf({ admissions, names }: WebhooksDefinition): NeededConfiguration[] {
  return (["onMutate", "onValidate"] as const).flatMap((type) => {
    const handlers = admissions.filter((handler) => handler.type === type);
    return handlers.length > 0 ? [{ type, kind: configurationKinds[type], name: names[type], handlers }] : [];
  });
}

/** Has the shape of an entry in an operator's `permissions`. */
interface NamedPermission {
  readonly apiGroup: string;
  readonly resource: string;
  readonly verbs: readonly string[];
  readonly names: readonly string[];
  readonly namespaced?: boolean;
  readonly namespaces?: "own";
}

/** The rights that self-managed certificates need. Each is limited to objects named here. */
export function webhookPermissions(webhooks: WebhooksDefinition | undefined): NamedPermission[] {
  if (!webhooks || webhooks.certificate) return [];
  const { names, conversions } = webhooks;
  return [
    // RBAC can limit `create` to a name because the Secret is made by an apply, which has the name in its URL.
    onOwn("secrets", names.secret, ["create", "get", "patch"]),
    ...(conversions.size > 0 ? [onOwn("services", names.service, ["get"])] : []),
    ...onCallers(webhooks, ["get", "patch"]),
  ];
}

/** The rights to check the wiring. The webhooks work without them. */
export function wiringPermissions(webhooks: WebhooksDefinition | undefined): NamedPermission[] {
  return webhooks
    ? [onOwn("services", webhooks.names.service, ["get"]), ...onCallers(webhooks, ["get"])]
    : [];
}

function onOwn(resource: string, name: string, verbs: string[]): NamedPermission {
  return { apiGroup: "", resource, verbs, names: [name], namespaces: "own" };
}

function onCallers(webhooks: WebhooksDefinition, verbs: string[]): NamedPermission[] {
  const crds = [...webhooks.conversions.keys()].map((name) => ({ kind: crdKind, name }));
  return [...configurationsOf(webhooks), ...crds].map(({ kind, name }) => ({
    apiGroup: groupOf(kind.apiVersion),
    resource: kind.plural,
    verbs,
    names: [name],
    namespaced: false,
  }));
}
