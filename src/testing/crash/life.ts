import { pino } from "pino";
import { settlesWithin } from "../../base/timers.js";
import type { Definition } from "../../handlers/definition.js";
import { isGlob } from "../../handlers/namespaces.js";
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
  /** Set once a child was refused for its namespace. Every run would fail alike, and so the test would pass. */
  outOfReach: Error | undefined;

  constructor(
    readonly operator: Operator,
    namespace: string,
    { kubeConfig, operatorKubeConfig = kubeConfig, logger = pino({ level: "silent" }) }: CrashTestOptions,
  ) {
    operator["~runOn"](({ webhooks, monitoring, coordination, ...own }) => {
      const handlers = own.handlers.filter((handler) => !isWebhook(handler)) as Definition[];
      const options: OperatorOptions = {
        ...own,
        handlers,
        kubeConfig: operatorKubeConfig,
        logger,
        namespaces: namespacesOfRun(namespace, handlers, own.namespaces),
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
      const [, unwatched] = /^cannot apply .*: namespace (\S+) is not watched;/.exec(message) ?? [];
      if (unwatched)
        this.outOfReach ??= new Error(
          `a child belongs in namespace ${unwatched}, which this run does not watch. Put the run's namespace ` +
            "into that namespace's name, or list it in the operator's `namespaces`.",
        );
    };
  }

  async end(): Promise<void> {
    await settlesWithin(shutdownGrace, this.operator.stop());
    await this.transport.quiet();
    await this.transport.close();
  }
}

/** Never all of them, or the operator would handle what earlier runs have left. */
function namespacesOfRun(
  namespace: string,
  handlers: readonly Definition[],
  own: readonly string[] = [],
): string[] {
  const reachesOut = handlers.some(({ ownsElsewhere }) => ownsElsewhere.some((kind) => kind.namespaced));
  return reachesOut ? [`*${namespace}*`, ...own.filter((name) => !isGlob(name))] : [namespace];
}
