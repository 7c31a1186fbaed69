import { backoffDelay } from "../base/backoff.js";
import type { Logger } from "../base/logger.js";
import { toError } from "../base/to-error.js";
import { pause } from "../client/abort.js";
import { readCertificateFiles } from "./certificates/files.js";
import { caBundleOf, type Keyring } from "./certificates/keyring.js";
import { SelfManagedCertificates } from "./certificates/self-managed.js";
import type { WebhooksDefinition } from "./definition.js";
import type { Objects } from "./objects.js";
import type { WebhookServer } from "./server.js";
import { hostOf, type ServiceRef } from "./wiring/diagnose.js";
import { Findings, type Finding } from "./wiring/findings.js";
import { WiringCheck, type Outcome } from "./wiring/wiring.js";

const filesInterval = 1_000;
const clusterInterval = 10_000;

/** Keeps the server's certificate current and checks the wiring, until `stopping` aborts. */
export class Upkeep {
  readonly findings: Findings;
  private readonly service: ServiceRef;

  constructor(
    private readonly definition: WebhooksDefinition,
    namespace: string,
    private readonly server: WebhookServer,
    private readonly objects: Objects,
    private readonly log: Logger,
    private readonly stopping: AbortSignal,
  ) {
    this.findings = new Findings(log);
    this.service = { name: definition.names.service, namespace };
  }

  /** Resolves once the server has a certificate, or on stopping. Rejects only if the files hold none. */
  start(): Promise<void> {
    const { certificate } = this.definition;
    return certificate ? this.followFiles(certificate) : this.followSecret();
  }

  /** Reads the files again and again: a mounted Secret changes by a swap of links, which file watchers miss. */
  private async followFiles({ certFile, keyFile }: { certFile: string; keyFile: string }): Promise<void> {
    const load = async (): Promise<Finding[]> => {
      this.server.useCertificate(await readCertificateFiles(certFile, keyFile));
      return [];
    };
    await load();
    void this.repeat("files", filesInterval, load);
    void this.repeat("cluster", clusterInterval, async () => (await this.checkWiring()).findings);
  }

  /** Resolves after the first round that yields a certificate, even if it could not be published yet. */
  private followSecret(): Promise<void> {
    const { names, certificateLifetime: lifetime } = this.definition;
    const secret = { ...this.service, name: names.secret };
    const certificates = new SelfManagedCertificates(this.objects, secret, {
      host: hostOf(this.service),
      lifetime,
    });
    const publish = (keyring: Keyring): Promise<Outcome> => {
      this.server.useCertificate(keyring.current);
      return this.checkWiring(caBundleOf(keyring));
    };
    const round = async (): Promise<readonly Finding[]> => {
      const stored = await certificates.load();
      const outcome = await publish(stored);
      // A certificate that the API server may not have been told of never takes over.
      const renewed = outcome.complete && (await certificates.renew(stored));
      return (renewed ? await publish(renewed) : outcome).findings;
    };
    return new Promise((resolve) => {
      const afterRound = (): void => void (this.server.certificate && resolve());
      void this.repeat("cluster", Math.min(clusterInterval, lifetime / 30), round, afterRound).then(resolve);
    });
  }

  private checkWiring(caBundle?: string): Promise<Outcome> {
    const identity = { certificate: this.server.certificate!, caBundle };
    return new WiringCheck(this.objects, this.definition, identity, this.log).run(this.service);
  }

  /** While something is broken, it tries again sooner. */
  private async repeat(
    check: string,
    interval: number,
    work: () => Promise<readonly Finding[]>,
    afterRound?: () => void,
  ): Promise<void> {
    const { stopping } = this;
    for (let failures = 0; !stopping.aborted;) {
      const findings = await work().catch((thrown: unknown): Finding[] => {
        const message = "cannot keep the webhooks' certificate current";
        return [{ message, broken: true, error: toError(thrown).message }];
      });
      if (stopping.aborted) return;
      this.findings.report(check, findings);
      afterRound?.();
      failures = findings.some(({ broken }) => broken) ? failures + 1 : 0;
      const delay = failures > 0 ? backoffDelay(failures, { initial: 250, max: interval }) : interval;
      await pause(delay, stopping);
    }
  }
}
