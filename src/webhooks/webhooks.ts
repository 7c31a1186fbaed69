import { backoffDelay } from "../base/backoff.js";
import { loopbackCertificate, type KeyPair } from "../base/certificate.js";
import type { Logger } from "../base/logger.js";
import { toError } from "../base/to-error.js";
import { pause } from "../client/abort.js";
import { clientOn } from "../client/client.js";
import { Transport, type TransportOptions } from "../client/transport.js";
import type { WebhookObserver } from "./call.js";
import { readCertificateFiles } from "./certificates/files.js";
import { SelfManagedCertificates } from "./certificates/self-managed.js";
import { reportMissingRoutes } from "./crd-conversion.js";
import type { WebhooksDefinition } from "./definition.js";
import { endpointsOf, type Endpoint } from "./endpoints.js";
import { LoopbackRegistration } from "./loopback.js";
import type { Home, WithWebhooks } from "./manifests.js";
import { Objects } from "./objects.js";
import { WebhookServer } from "./server.js";

export interface Setting {
  readonly operator: WithWebhooks;
  readonly home: Home;
  readonly connection: TransportOptions;
  readonly log: Logger;
  readonly observer: WebhookObserver;
  /** Ends the upkeep of the certificate, and the wait for a first one. */
  readonly stopping: AbortSignal;
}

const filesInterval = 1_000;
const secretInterval = 10_000;
/** How long a stop waits for reviews that are under way. */
const grace = 5_000;

/** An operator's webhook server, with whatever keeps its certificate current. */
export class Webhooks {
  /** Not the operator's, which refuses writes on a replica that holds no Lease. */
  private readonly transport: Transport;
  private readonly endpoints: Map<string, Endpoint>;
  private readonly server: WebhookServer;
  private registration: LoopbackRegistration | undefined;

  constructor(
    private readonly definition: WebhooksDefinition,
    private readonly setting: Setting,
  ) {
    const { operator, connection, log, observer } = setting;
    this.transport = new Transport(connection);
    const client = clientOn(this.transport, operator.name);
    this.endpoints = endpointsOf(definition, { operator: operator.name, client, log, observer });
    this.server = new WebhookServer(this.endpoints, log);
  }

  /** Resolves once the server listens, or is stopping. While the Secret cannot be had, it says so and keeps trying. */
  async start(): Promise<void> {
    const { log, stopping } = this.setting;
    const { loopback, certificate, conversions, host } = this.definition;
    if (!loopback) await (certificate ? this.followFiles(certificate) : this.followSecret());
    if (stopping.aborted) return;
    const port = await (loopback
      ? this.serveOnLoopback(loopback)
      : this.server.listen(this.definition.port, host));
    log.info({ port }, "serving webhooks");
    for (const [crd, ofCrd] of conversions) void reportMissingRoutes(this.transport, crd, ofCrd, log);
  }

  /** Also cleans up after a `start` that failed. */
  async stop(): Promise<void> {
    await this.registration?.unregister().catch((thrown: unknown) => {
      this.setting.log.warn({ error: toError(thrown).message }, "cannot unregister the webhooks");
    });
    await this.server.close(grace);
    await this.transport.close();
  }

  private async serveOnLoopback(registrar: Pick<TransportOptions, "kubeConfig">): Promise<number> {
    const { operator, connection } = this.setting;
    const transport = new Transport({ kubeConfig: registrar.kubeConfig ?? connection.kubeConfig });
    this.registration = new LoopbackRegistration(transport, operator, this.endpoints);
    const pair = loopbackCertificate("crdkit webhooks");
    this.server.useCertificate(pair);
    const port = await this.server.listen(0, "127.0.0.1");
    await this.registration.register(port, pair.cert);
    return port;
  }

  /** Reads the files again and again: a mounted Secret changes by a swap of links, which file watchers miss. */
  private async followFiles({ certFile, keyFile }: { certFile: string; keyFile: string }): Promise<void> {
    const load = async (): Promise<void> =>
      this.server.useCertificate(await readCertificateFiles(certFile, keyFile));
    await load();
    void this.repeat(filesInterval, load);
  }

  /** Resolves after the first round that yields a certificate, even if it could not be published yet. */
  private followSecret(): Promise<void> {
    const { operator, home, stopping } = this.setting;
    const objects = new Objects(this.transport, operator.name, stopping);
    const certificates = new SelfManagedCertificates(objects, this.definition, home);
    const interval = Math.min(secretInterval, this.definition.certificateLifetime / 30);
    const serve = (pair: KeyPair): void => this.server.useCertificate(pair);
    return new Promise((resolve) => {
      const round = (): Promise<void> =>
        certificates.sync(serve).finally(() => this.server.hasCertificate && resolve());
      void this.repeat(interval, round).then(resolve);
    });
  }

  /** Until stopping. A failure is logged when it is new, and is tried again sooner. */
  private async repeat(interval: number, work: () => Promise<void>): Promise<void> {
    const { log, stopping } = this.setting;
    let failures = 0;
    let complaint: string | undefined;
    while (!stopping.aborted) {
      try {
        await work();
        [failures, complaint] = [0, undefined];
      } catch (thrown) {
        const { message } = toError(thrown);
        if (message !== complaint && !stopping.aborted) {
          log.error({ error: message }, "cannot keep the webhooks' certificate current; trying again");
        }
        [failures, complaint] = [failures + 1, message];
      }
      await pause(
        failures > 0 ? backoffDelay(failures, { initial: 250, max: interval }) : interval,
        stopping,
      );
    }
  }
}
