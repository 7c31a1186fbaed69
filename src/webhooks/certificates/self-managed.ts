import type { KeyPair } from "../../base/certificate.js";
import { jsonEqual, valueAt } from "../../base/json.js";
import { setConversion } from "../crd-conversion.js";
import { conversionPath, type WebhooksDefinition } from "../definition.js";
import {
  configurationsOf,
  conversionSpec,
  throughService,
  type NeededConfiguration,
  type Home,
} from "../manifests.js";
import type { Objects } from "../objects.js";
import {
  caBundleOf,
  decodeKeyring,
  encodeKeyring,
  newKeyring,
  renewed,
  type Keyring,
  type Terms,
} from "./keyring.js";

const secrets = { apiVersion: "v1", kind: "Secret", plural: "secrets", namespaced: true };
const services = { apiVersion: "v1", kind: "Service", plural: "services", namespaced: true };

interface Configuration {
  readonly webhooks?: readonly { readonly clientConfig: { readonly service?: object } }[];
}

/** Every replica does the same, with no leader: the Secret's resourceVersion decides whose keys count. */
export class SelfManagedCertificates {
  /** The Service. */
  private readonly ref: { readonly name: string; readonly namespace: string };
  private readonly terms: Terms;

  constructor(
    private readonly objects: Objects,
    private readonly webhooks: WebhooksDefinition,
    home: Home,
  ) {
    this.ref = { name: webhooks.names.service, namespace: home.namespace };
    this.terms = { host: `${this.ref.name}.${home.namespace}.svc`, lifetime: webhooks.certificateLifetime };
  }

  /** Brings the Secret and the caBundles up to date, and hands over the certificate to serve as soon as it is known. */
  async sync(serve: (pair: KeyPair) => void): Promise<void> {
    const stored = await this.change((keyring) => (keyring ? undefined : newKeyring(this.terms, Date.now())));
    serve(stored.current);
    // This comes first, so that a certificate which the API server has not been told of never takes over.
    await this.publish(caBundleOf(stored));
    if (!renewed(stored, this.terms, Date.now())) return;

    const latest = await this.change((keyring) =>
      keyring && jsonEqual(keyring, stored) ? renewed(keyring, this.terms, Date.now()) : undefined,
    );
    serve(latest.current);
    await this.publish(caBundleOf(latest));
  }

  private async change(next: (keyring: Keyring | undefined) => Keyring | undefined): Promise<Keyring> {
    type Secret = { readonly data?: Record<string, string> };
    const ref = { ...this.ref, name: this.webhooks.names.secret };
    const name = `${ref.namespace}/${ref.name}`;
    const update = (): Promise<Secret | undefined> =>
      this.objects.update<Secret>(secrets, ref, ({ data }) => {
        const keyring = next(decodeKeyring(name, data));
        return keyring && { data: encodeKeyring(keyring) };
      });
    // An apply cannot be made conditional, so it makes the Secret empty, and the keys go in by an update.
    const secret = (await update()) ?? (await this.objects.apply(secrets, ref, {}).then(update));
    const keyring = decodeKeyring(name, secret?.data);
    if (!keyring) throw new Error(`the Secret ${name} was emptied while it was being written`);
    return keyring;
  }

  /** Tries every place, and then rejects if any failed. */
  private async publish(caBundle: string): Promise<void> {
    const outcomes = await Promise.allSettled([
      ...configurationsOf(this.webhooks).map((kind) => this.publishToConfiguration(kind, caBundle)),
      ...[...this.webhooks.conversions.keys()].map((crd) => this.publishToCrd(crd, caBundle)),
    ]);
    const failure = outcomes.find((outcome) => outcome.status === "rejected");
    if (failure) throw failure.reason;
  }

  private async publishToConfiguration({ kind, name }: NeededConfiguration, caBundle: string): Promise<void> {
    const found = await this.objects.update<Configuration>(kind, { name }, ({ webhooks = [] }) => {
      const trusting = webhooks.map((webhook) =>
        this.isOurs(webhook.clientConfig)
          ? { ...webhook, clientConfig: { ...webhook.clientConfig, caBundle } }
          : webhook,
      );
      return jsonEqual(trusting, webhooks) ? undefined : { webhooks: trusting };
    });
    if (found?.webhooks?.some(({ clientConfig }) => this.isOurs(clientConfig))) return;
    throw this.notInstalled(`no ${kind.kind} named ${name} that calls the Service`);
  }

  private async publishToCrd(crd: string, caBundle: string): Promise<void> {
    // A copy of the operator that runs somewhere else, such as on a laptop, must not take the CRD over.
    if (!(await this.objects.get(services, this.ref))) throw this.notInstalled("no Service");
    await setConversion(this.objects, crd, (old) => {
      const clientConfig = valueAt(old, ["webhook", "clientConfig"]);
      const port = this.isOurs(clientConfig)
        ? valueAt(clientConfig, ["service", "port"])
        : this.webhooks.port;
      return conversionSpec({ ...throughService(this.ref, Number(port))(conversionPath), caBundle });
    });
  }

  private isOurs(clientConfig: unknown): boolean {
    return Object.entries(this.ref).every(
      ([field, value]) => valueAt(clientConfig, ["service", field]) === value,
    );
  }

  private notInstalled(what: string): Error {
    return new Error(
      `there is ${what} ${this.ref.namespace}/${this.ref.name}. Apply what \`crdkit manifests\` prints, ` +
        "or use `crdkit dev` to try webhooks on this machine",
    );
  }
}
