import type { Logger } from "../base/logger.js";
import { settlesWithin } from "../base/timers.js";
import { clientOn, type Client } from "../client/client.js";
import { Transport } from "../client/transport.js";
import { Engine } from "../engine/engine.js";
import { ApiCluster } from "./api-cluster.js";
import type { OperatorDefinition } from "./definition.js";
import { EventRecorder } from "./events.js";
import { defaultLogger } from "./logging.js";
import type { OperatorOptions } from "./options.js";

/** How long a stop waits for Events that are still to be posted. */
const eventsGrace = 1_000;

/** The parts of one running operator, and the order in which they start and stop. */
export class Runtime {
  readonly log: Logger;
  readonly client: Client;
  readonly engine: Engine;
  private readonly transport: Transport;
  private readonly events: EventRecorder;
  private startup: Promise<unknown> | undefined;
  private stopping = false;

  constructor(
    private readonly definition: OperatorDefinition,
    private readonly options: OperatorOptions,
  ) {
    const { name } = definition;
    const log = options.logger ?? defaultLogger();
    this.log = log;
    this.transport = new Transport({
      kubeConfig: options.kubeConfig,
      userAgent: name,
      observer: { warning: warner(log) },
    });
    this.client = clientOn(this.transport, name);
    this.events = new EventRecorder(this.transport, name, log);
    const cluster = new ApiCluster(this.transport, this.client, this.events, name);
    this.engine = new Engine({ ...definition, cluster, log });
  }

  async start(): Promise<void> {
    await (this.startup = this.prepare());
    if (this.stopping) return;
    void this.engine.assign(() => true);
    await this.engine.start();
    if (!this.stopping)
      this.log.info({ handlers: this.options.handlers.length }, `${this.definition.name} has started`);
  }

  async stop(): Promise<void> {
    const { log, client, engine } = this;
    const { name, shutdownTimeout } = this.definition;
    this.stopping = true;
    const startedUp = await this.startup?.then(
      () => true,
      () => false,
    );

    if (
      !(await settlesWithin(
        shutdownTimeout,
        engine.assign(() => false, { interrupt: true }),
      ))
    ) {
      log.warn(
        `handlers are still running after ${shutdownTimeout} ms, and their results will not be stored`,
      );
    }
    engine.stop();
    try {
      if (startedUp) await this.options.onShutdown?.({ client, log });
    } finally {
      await settlesWithin(eventsGrace, this.events.drained());
      await this.transport.close();
    }
    if (startedUp) log.info(`${name} has stopped`);
  }

  private async prepare(): Promise<void> {
    // A missing or broken kubeconfig is an error to report now, not one to retry.
    await this.transport.defaultNamespace();
    await this.options.onStartup?.({ client: this.client, log: this.log });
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
