import type { Logger } from "../base/logger.js";
import type { Transport, TransportOptions } from "../client/transport.js";
import type { Webhooks } from "../webhooks/webhooks.js";
import { installationOf, type OperatorDefinition } from "./definition.js";
import type { Part } from "./part.js";

/** The webhook server, if the operator has webhooks. Otherwise its code is not even loaded. */
export class WebhookPort implements Part {
  serving = false;
  private webhooks: Webhooks | undefined;

  constructor(
    private readonly operator: OperatorDefinition,
    private readonly transport: Transport,
    private readonly connection: TransportOptions,
    private readonly log: Logger,
  ) {}

  async start(stopping: AbortSignal): Promise<void> {
    const { operator, connection, log } = this;
    if (!operator.webhooks) return;
    const { Webhooks } = await import("../webhooks/webhooks.js");
    const home = installationOf(operator, await this.transport.defaultNamespace());
    this.webhooks = new Webhooks(operator.webhooks, { operator, home, connection, log, stopping });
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
