import type { Logger } from "../base/logger.js";
import { settlesWithin } from "../base/timers.js";
import { clientOn, type Client } from "../client/client.js";
import { Transport, type TransportOptions } from "../client/transport.js";
import { Engine } from "../engine/engine.js";
import { ApiCluster } from "./api-cluster.js";
import { CacheAdvisor } from "./cache-advisor.js";
import type { Coordinator } from "./coordination/coordinator.js";
import type { OperatorDefinition } from "./definition.js";
import { EventRecorder } from "./events.js";
import { Hooks } from "./hooks.js";
import { defaultLogger } from "./logging.js";
import { monitoringPort, tracing } from "./monitoring/parts.js";
import type { Subject } from "./monitoring/subject.js";
import type { OperatorOptions } from "./options.js";
import { Parts, type Part } from "./part.js";
import { WebhookPort } from "./webhook-port.js";
import { reportMissingRules } from "./permissions/review.js";

/** How long a stop waits for Events that are still to be posted. */
const eventsGrace = 1_000;

/** The parts of one running operator, and the order in which they start and stop. */
export class Runtime implements Subject {
  readonly log: Logger;
  readonly client: Client;
  readonly engine: Engine;
  readonly events: EventRecorder;
  readonly observer: Subject["observer"];
  readonly webhookPort: WebhookPort;
  readonly hooks: Hooks;
  coordinator: Coordinator | undefined;
  phase: Subject["phase"] = "starting";
  private readonly transport: Transport;
  private readonly parts: Parts;
  private readonly advisor: CacheAdvisor;
  /** Whether `stop` saw every handler end. */
  private idle = false;
  private assignedAll = false;
  /** Set if this process preempts the deployed replicas. */
  private giveUp: ((reason: Error) => void) | undefined;

  constructor(
    public definition: OperatorDefinition,
    private readonly options: OperatorOptions,
    connect = (connection: TransportOptions): Transport => new Transport(connection),
  ) {
    const { name } = definition;
    const log = options.logger ?? defaultLogger();
    const observer = { warning: warner(log) };
    const connection = { kubeConfig: options.kubeConfig, userAgent: name, observer };
    const transport = connect(connection);
    const client = clientOn(transport, name, (request, send) => this.engine.cache.clientWrite(request, send));
    const events = new EventRecorder(transport, name, log);
    const cluster = new ApiCluster(transport, client, events, name);
    this.log = log;
    this.observer = observer;
    this.transport = transport;
    this.client = client;
    this.events = events;
    this.webhookPort = new WebhookPort(this, transport, connection);
    this.hooks = new Hooks(options, { client, log, dryRun: false });
    this.engine = new Engine({
      ...definition,
      cluster,
      log,
      observer: this.observer,
      sharded: definition.coordination.mode === "sharded",
      holdsLease: () => this.coordinator?.holdsLease ?? true,
    });

    this.advisor = new CacheAdvisor(this.engine, log);

    this.parts = new Parts([
      // A missing or broken kubeconfig is an error to report now, not one to retry.
      { start: () => transport.defaultNamespace() },
      { start: () => void reportMissingRules(transport, this.definition, log) },
      monitoringPort(this),
      // The Lease is given up only after the last write of the parts below.
      { stop: () => this.coordinator?.stop(this.idle) },
      { stop: () => settlesWithin(eventsGrace, events.drained()) },
      this.hooks,
      tracing(this),
      // Before anything is watched, because even a list may need a conversion.
      this.webhookPort,
      this.assignment(),
    ]);
  }

  get active(): boolean {
    return this.coordinator?.holdsLease ?? (this.assignedAll && !this.transport.closed);
  }

  /**
   * Has `start` take the objects from the replicas that run in the namespace `home`. The webhooks stay theirs.
   * @param giveUp Is called if that fails, or comes to an end by itself.
   */
  preempt(home: string | undefined, giveUp: (reason: Error) => void): void {
    const { mode, namespace = home } = this.definition.coordination;
    if (mode === "none") {
      throw new Error(
        '--preempt needs `coordination: "leader"` or `"sharded"`, here and in the deployed replicas. ' +
          "Without it they cannot be asked to stand by.",
      );
    }
    if (home !== undefined && home !== namespace)
      this.log.warn(`--namespace is ignored, since coordination.namespace puts the Leases in ${namespace}`);
    const coordination = { ...this.definition.coordination, namespace };
    this.definition = { ...this.definition, coordination, webhooks: undefined };
    this.giveUp = giveUp;
  }

  async start(): Promise<void> {
    const { parts, engine, log } = this;
    await parts.start();
    if (parts.isStopping) return;
    engine.start();
    // A replica that cannot fill its caches must not take work from those that can.
    await engine.workable();
    if (!parts.isStopping) await this.coordinator?.join();
    await engine.synced();
    if (parts.isStopping) return;
    this.phase = "running";
    log.info({ handlers: this.options.handlers.length }, `${this.definition.name} has started`);
    this.advisor.start();
  }

  async stop(): Promise<void> {
    const { log, engine } = this;
    const { name, shutdownTimeout } = this.definition;
    const ran = this.phase === "running";
    this.phase = "stopping";
    this.advisor.stop();
    await this.parts.cancelStart();

    const ended = engine.releaseAll({ interrupt: true });
    this.coordinator?.leave();
    this.idle = await settlesWithin(shutdownTimeout, ended);
    if (!this.idle) {
      log.warn(
        `handlers are still running after ${shutdownTimeout} ms, and their results will not be stored`,
      );
    }
    engine.stop();
    try {
      await this.parts.stop();
    } finally {
      await this.transport.close();
    }
    if (ran) log.info(`${name} has stopped`);
  }

  /** Gives this process every object, or leaves that to a coordinator. */
  private assignment(): Part {
    return {
      start: async () => {
        const { definition, transport, engine, log, giveUp } = this;
        this.assignedAll = definition.coordination.mode === "none";
        if (this.assignedAll) return engine.assign(() => true);
        const namespace = definition.coordination.namespace ?? (await transport.defaultNamespace());
        const setting = [definition, namespace, transport, engine, log] as const;
        this.coordinator = giveUp
          ? new (await import("./coordination/preemptor.js")).Preemptor(...setting, giveUp)
          : new (await import("./coordination/coordinator.js")).Coordinator(...setting);
      },
    };
  }
}

/** The server repeats a warning, such as a deprecation, on every request. */
function warner(log: Logger): (warning: string) => void {
  const seen = new Set<string>();
  return (warning) => {
    if (seen.has(warning)) return;
    if (seen.size >= 100) seen.clear();
    seen.add(warning);
    log.warn({ warning }, "the API server sent a warning");
  };
}
