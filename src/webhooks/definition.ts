import { milliseconds } from "../base/duration.js";
import { checkOptions } from "../base/options.js";
import type { ClientOptions } from "../client/options.js";
import { defaultWebhookPort } from "../crd/conversion.js";
import { describeHandler } from "../handlers/definition.js";
import {
  resourceName,
  type Admission,
  versionOf,
  type Conversion,
  type Webhook,
} from "../handlers/webhooks/define.js";
import type { Kind } from "../schema/kind.js";
import type { WebhookOptions } from "./options.js";
import { missingRoutes } from "./routes.js";

/** What the objects are called through which the API server finds and trusts the webhooks. */
export interface WebhookNames {
  readonly service: string;
  /** It holds self-managed certificates. */
  readonly secret: string;
  /** The MutatingWebhookConfiguration. */
  readonly onMutate: string;
  /** The ValidatingWebhookConfiguration. */
  readonly onValidate: string;
}

export function defaultWebhookNames(operator: string, installation: { readonly name: string }): WebhookNames {
  const service = `${installation.name}-webhooks`;
  return { service, secret: service, onMutate: operator, onValidate: operator };
}

/** An operator's webhooks and their options, checked and with defaults filled in. */
export interface WebhooksDefinition {
  readonly admissions: readonly Admission[];
  /** By the name of their CRD. */
  readonly conversions: ReadonlyMap<string, readonly Conversion[]>;
  readonly names: WebhookNames;
  readonly port: number;
  readonly host: string | undefined;
  readonly certificate: WebhookOptions["certificate"];
  readonly certificateLifetime: number;
  readonly loopback: Pick<ClientOptions, "kubeConfig"> | false;
}

/** The default of the `loopback` option, as the path of a kubeconfig. `crdkit dev` sets it. */
export const loopbackVariable = "CRDKIT_WEBHOOKS_LOOPBACK";

/** Undefined if there are no handlers, and so nothing to serve. */
export function defineWebhooks(
  handlers: readonly Webhook[],
  names: WebhookNames,
  options: WebhookOptions = {},
): WebhooksDefinition | undefined {
  checkOptions("webhooks", options, {
    port: true,
    host: true,
    certificate: true,
    certificateLifetime: true,
    loopback: true,
  });
  if (handlers.length === 0) return undefined;
  const { port = defaultWebhookPort, host, certificate } = options;
  const registrar = process.env[loopbackVariable];
  const asked = options.loopback ?? (registrar ? { kubeConfig: registrar } : false);
  const loopback = asked === true ? {} : asked;
  const certificateLifetime = milliseconds(
    options.certificateLifetime ?? "360d",
    "webhooks.certificateLifetime",
  );
  if (!Number.isInteger(port) || port < 1 || port > 65_535) {
    throw new TypeError("webhooks.port must be a number from 1 to 65535.");
  }
  if (certificate && !(certificate.certFile && certificate.keyFile)) {
    throw new TypeError("webhooks.certificate needs both `certFile` and `keyFile`.");
  }
  if (certificateLifetime < 6_000 || certificateLifetime > milliseconds("3650d", "")) {
    throw new TypeError("webhooks.certificateLifetime must be from 6s to 3650d.");
  }
  checkIds(handlers);

  const admissions = handlers.filter((handler) => handler.type !== "onConvert");
  const conversions = byCrd(handlers.filter((handler) => handler.type === "onConvert"));
  for (const [crd, ofCrd] of conversions) {
    const complaint = missingRoutes(crd, ofCrd);
    if (complaint) throw new TypeError(complaint);
  }
  return { admissions, conversions, names, port, host, certificate, certificateLifetime, loopback };
}

/** `limits.webapps.example.com`: what the API server calls the webhook. */
export function webhookName({ id, kind }: Webhook): string {
  return `${id}.${resourceName(kind)}`;
}

export function admissionPath(handler: Admission): string {
  return `/${handler.type === "onMutate" ? "mutate" : "validate"}/${webhookName(handler)}`;
}

/** What monitoring calls the reviews that ask for a version. One may take several handlers, and many objects. */
export function conversionName(to: Kind): string {
  return `to-${versionOf(to.apiVersion)}`;
}

/** How a pod tells its operator that Helm or kustomize has changed one of the `names`. */
export const nameVariables = {
  service: "CRDKIT_WEBHOOK_SERVICE",
  secret: "CRDKIT_WEBHOOK_SECRET",
  onMutate: "CRDKIT_MUTATING_WEBHOOK_CONFIGURATION",
  onValidate: "CRDKIT_VALIDATING_WEBHOOK_CONFIGURATION",
} as const;

function checkIds(handlers: readonly Webhook[]): void {
  const keys = handlers.map((handler) => `${handler.type} ${webhookName(handler)}`);
  const twin = handlers.find((_, position) => keys.indexOf(keys[position]!) < position);
  if (twin)
    throw new TypeError(`${describeHandler(twin)}: another handler has the same id. Keep one, or rename it.`);
}

function byCrd(conversions: readonly Conversion[]): Map<string, Conversion[]> {
  const groups = new Map<string, Conversion[]>();
  for (const conversion of conversions) {
    const crd = resourceName(conversion.kind);
    groups.set(crd, [...(groups.get(crd) ?? []), conversion]);
  }
  return groups;
}
