// Whether the objects through which the API server calls the webhooks lead to this process. Nothing here does I/O.
import { X509Certificate } from "node:crypto";
import { pemCertificates } from "../../base/certificate.js";
import { conversionPath } from "../../crd/conversion.js";
import type { Admission } from "../../handlers/webhooks/define.js";
import { admissionPath, webhookName } from "../definition.js";
import type { NeededConfiguration } from "../manifests.js";

export interface ServiceRef {
  readonly name: string;
  readonly namespace: string;
}

export interface Service {
  readonly spec: {
    readonly type: string;
    readonly selector?: Readonly<Record<string, string>>;
    readonly ports?: readonly { readonly port: number; readonly targetPort: number | string }[];
  };
}

/** A `clientConfig` as the API server stores it. */
export interface Target {
  readonly url?: string;
  readonly service?: ServiceRef & { readonly port: number; readonly path?: string };
  readonly caBundle?: string;
}

export interface Entry {
  readonly name: string;
  readonly clientConfig: Target;
  readonly rules?: readonly { readonly resources?: readonly string[] }[];
}

/** Where calls must arrive. */
export interface Destination {
  readonly ref: ServiceRef;
  /** Undefined if it is missing or cannot be read, which is reported by itself. */
  readonly service: Service | undefined;
  /** The port that this process listens on. */
  readonly port: number;
  /** The PEM chain that it serves. */
  readonly certificate: string;
}

export const reapply = "Apply what `crdkit manifests` prints";

export function describeService({ namespace, name }: ServiceRef): string {
  return `the Service ${namespace}/${name}`;
}

export function callsService({ service }: Target, ref: ServiceRef): boolean {
  return service?.name === ref.name && service.namespace === ref.namespace;
}

/** The name that the API server expects in the certificate. */
export function hostOf({ name, namespace }: ServiceRef): string {
  return `${name}.${namespace}.svc`;
}

/** The Service's ports that lead to this process, or may: only the pod knows what a named target port is. */
export function portsTo({ service, port }: Destination): number[] {
  const ports = service?.spec.ports ?? [];
  return [
    ...ports.filter(({ targetPort }) => targetPort === port),
    ...ports.filter(({ targetPort }) => typeof targetPort === "string"),
  ].map(({ port }) => port);
}

export function leadsHere(port: number, to: Destination): boolean {
  // An ExternalName Service is only a DNS name, and takes any port.
  return !to.service || to.service.spec.type === "ExternalName" || portsTo(to).includes(port);
}

export function configurationFaults(
  { kind, name, handlers }: NeededConfiguration,
  entries: readonly Entry[],
  to: Destination,
): string[] {
  const subject = `the ${kind.kind} ${name}`;
  const faults = handlers.flatMap((handler) => {
    const path = admissionPath(handler);
    const own = entries.filter(
      (entry) => entry.name === webhookName(handler) || pathOf(entry.clientConfig) === path,
    );
    const unlisted = resourcesOf(handler).filter((resource) => !own.some((entry) => lists(entry, resource)));
    return [
      ...own.flatMap(({ clientConfig }) => targetFault(clientConfig, path, to) ?? []),
      ...unlisted.map((resource) => `has no webhook that sends ${resource} to ${path}. ${reapply}`),
    ];
  });
  const known = new Set(handlers.flatMap((handler) => [admissionPath(handler), webhookName(handler)]));
  const orphans = entries
    .filter(({ clientConfig }) => callsService(clientConfig, to.ref))
    .filter(({ name, clientConfig }) => !known.has(name) && !known.has(pathOf(clientConfig)))
    .map(
      ({ name }) => `has the webhook ${name}, for which this operator has no handler. Remove that webhook`,
    );
  return [...faults, ...orphans].map((fault) => `${subject} ${fault}`);
}

/** `target` is undefined unless the strategy is Webhook. */
export function conversionFault(
  crd: string,
  target: Target | undefined,
  to: Destination,
): string | undefined {
  const fault = target
    ? targetFault(target, conversionPath, to)
    : `is off, so objects are stored unconverted. Have spec.conversion call ${conversionPath} on ${describeService(to.ref)}`;
  return fault && `the conversion of the CRD ${crd} ${fault}`;
}

export function certificateFault({ certificate, ref }: Destination, now: number): string | undefined {
  const leaf = new X509Certificate(certificate);
  if (Date.parse(leaf.validTo) < now)
    return "the webhooks' certificate has expired. Have its issuer renew it";
  // Go's TLS client looks only at the alternative names.
  if (leaf.checkHost(hostOf(ref), { subject: "never" })) return undefined;
  return `the webhooks' certificate is not for ${hostOf(ref)}. Add that to its DNS names`;
}

/** Whether the bundle holds one of the chain's certificates, or the issuer of one. */
function trusts(caBundle: string | undefined, chain: string): boolean {
  const authorities = certificatesIn(Buffer.from(caBundle ?? "", "base64").toString());
  return certificatesIn(chain).some((link) =>
    authorities.some(({ raw, publicKey }) => link.raw.equals(raw) || link.verify(publicKey)),
  );
}

function certificatesIn(pem: string): X509Certificate[] {
  return pemCertificates(pem).flatMap((block) => {
    try {
      return [new X509Certificate(block)];
    } catch {
      // The API server skips such a block too.
      return [];
    }
  });
}

/** Completes a sentence about the caller. Of a URL, only the path can be judged. */
function targetFault(target: Target, path: string, to: Destination): string | undefined {
  const { service, caBundle } = target;
  const ours = describeService(to.ref);
  if (service && !callsService(target, to.ref)) {
    return `calls ${describeService(service)}, not ${ours}. Correct it, or name the right one in CRDKIT_WEBHOOK_SERVICE`;
  }
  if (pathOf(target) !== path) return `calls the path ${pathOf(target)}. Change it to ${path}`;
  if (!service) return undefined;
  if (!leadsHere(service.port, to)) {
    return `calls port ${service.port} of ${ours}. Give the Service that port, with the targetPort ${to.port}`;
  }
  if (trusts(caBundle, to.certificate)) return undefined;
  return (
    "has no caBundle that trusts the served certificate. With certificates from files, their issuer must " +
    "write it, as cert-manager does for objects annotated with cert-manager.io/inject-ca-from"
  );
}

function pathOf({ service, url = "" }: Target): string {
  return (service ? service.path : url.replace(/^https:\/\/[^/]*/, "")) || "/";
}

function resourcesOf({ kind: { plural }, subresources }: Admission): string[] {
  return [plural, ...subresources.map((name) => `${plural}/${name}`)];
}

function lists({ rules = [] }: Entry, resource: string): boolean {
  const [plural, subresource = ""] = resource.split("/");
  return rules
    .flatMap(({ resources = [] }) => resources.map((pattern) => pattern.split("/")))
    .some(([first, second = ""]) => [plural, "*"].includes(first) && [subresource, "*"].includes(second));
}
