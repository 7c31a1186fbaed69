import type { Transport, TransportOptions } from "../client/transport.js";
import type { Webhooks } from "../webhooks/webhooks.js";
import type { Finding } from "../webhooks/wiring/findings.js";
import type { Subject } from "./monitoring/subject.js";
import type { Part } from "./part.js";

/** The webhook server, if the operator has webhooks. Otherwise its code is not even loaded. */
export class WebhookPort implements Part {
  serving = false;
  private webhooks: Webhooks | undefined;

  constructor(
    private readonly runtime: Pick<Subject, "definition" | "log" | "observer">,
    private readonly transport: Transport,
    private readonly connection: TransportOptions,
  ) {}

  get findings(): readonly Finding[] {
    return this.webhooks?.findings ?? [];
  }

  async start(stopping: AbortSignal): Promise<void> {
    const { connection } = this;
    const { definition: operator, log, observer } = this.runtime;
    if (!operator.webhooks) return;
    const { Webhooks } = await import("../webhooks/webhooks.js");
    const namespace = await this.transport.defaultNamespace();
    this.webhooks = new Webhooks(operator.webhooks, {
      operator,
      namespace,
      connection,
      log,
      observer,
      stopping,
    });
    await this.webhooks.start().catch(async (error: unknown) => {
      await this.stop();
      throw error;
    });
    this.serving = true;
  }

  async stop(): Promise<void> {
    await this.webhooks?.stop();
  }
}
