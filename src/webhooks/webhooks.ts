import { loopbackCertificate } from "../base/certificate.js";
import type { Logger } from "../base/logger.js";
import { toError } from "../base/to-error.js";
import { clientOn } from "../client/client.js";
import { Transport, type TransportOptions } from "../client/transport.js";
import type { WebhookObserver } from "./call.js";
import { reportMissingRoutes } from "./crd-conversion.js";
import type { WebhooksDefinition } from "./definition.js";
import { endpointsOf, type Endpoint } from "./endpoints.js";
import { LoopbackRegistration } from "./loopback.js";
import type { WithWebhooks } from "./manifests.js";
import { Objects } from "./objects.js";
import { WebhookServer } from "./server.js";
import { Upkeep } from "./upkeep.js";
import type { Finding } from "./wiring/findings.js";

export interface Setting {
  readonly operator: WithWebhooks;
  readonly namespace: string;
  readonly connection: TransportOptions;
  readonly log: Logger;
  readonly observer: WebhookObserver;
  /** Ends the upkeep of the certificate, and the wait for a first one. */
  readonly stopping: AbortSignal;
}

/** How long a stop waits for reviews that are under way. */
const grace = 5_000;

/** An operator's webhook server, with whatever keeps its certificate current. */
export class Webhooks {
  /** Not the operator's, which refuses writes on a replica that holds no Lease. */
  private readonly transport: Transport;
  private readonly endpoints: Map<string, Endpoint>;
  private readonly server: WebhookServer;
  private readonly upkeep: Upkeep;
  private registration: LoopbackRegistration | undefined;

  constructor(
    private readonly definition: WebhooksDefinition,
    private readonly setting: Setting,
  ) {
    const { operator, namespace, connection, log, observer, stopping } = setting;
    this.transport = new Transport(connection);
    const client = clientOn(this.transport, operator.name);
    this.endpoints = endpointsOf(definition, { operator: operator.name, client, log, observer });
    this.server = new WebhookServer(this.endpoints, log);
    const objects = new Objects(this.transport, operator.name, stopping);
    this.upkeep = new Upkeep(definition, namespace, this.server, objects, log, stopping);
  }

  /** What stands between the API server and the webhooks, as of the last check. */
  get findings(): readonly Finding[] {
    return this.upkeep.findings.all;
  }

  /** Resolves once the server listens, or is stopping. While the Secret cannot be had, it says so and keeps trying. */
  async start(): Promise<void> {
    const { log, stopping } = this.setting;
    const { loopback, conversions, host } = this.definition;
    if (!loopback) await this.upkeep.start();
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
}
