import { pino } from "pino";
import { settlesWithin } from "../../base/timers.js";
import { isWebhook } from "../../handlers/webhooks/define.js";
import { defineOperator } from "../../operator/definition.js";
import type { Operator } from "../../operator/operator.js";
import type { OperatorOptions } from "../../operator/options.js";
import { Runtime } from "../../operator/runtime.js";
import { MortalTransport } from "./mortal-transport.js";
import type { CrashTestOptions } from "./options.js";

/** How long `onShutdown` gets to free what `onStartup` opened. After a crash it may hang on a request. */
const shutdownGrace = 2_000;

/** One operator, from its start to its crash or stop. */
export class Life {
  runtime!: Runtime;
  transport!: MortalTransport;
  /** The last failure of a handler, in words. */
  lastFailure: string | undefined;

  constructor(
    readonly operator: Operator,
    namespace: string,
    { kubeConfig, logger = pino({ level: "silent" }) }: CrashTestOptions,
  ) {
    operator["~runOn"](({ webhooks, monitoring, coordination, ...own }) => {
      const options: OperatorOptions = {
        ...own,
        handlers: own.handlers.filter((handler) => !isWebhook(handler)),
        kubeConfig,
        logger,
        namespaces: [namespace],
        shutdownTimeout: 0,
      };
      this.runtime = new Runtime(
        defineOperator(options),
        options,
        (connection) => (this.transport = new MortalTransport(connection)),
      );
      return this.runtime;
    });
    this.runtime.observer.failed = ({ id }, { message }) => {
      this.lastFailure = `handler "${id}" failed: ${message}`;
    };
  }

  async end(): Promise<void> {
    await settlesWithin(shutdownGrace, this.operator.stop());
    await this.transport.quiet();
    await this.transport.close();
  }
}
