import type { Duration } from "../../base/duration.js";
import type { Logger } from "../../base/logger.js";
import type { Client } from "../../client/client.js";
import type { KubeConfigSource } from "../../client/config/access.js";
import type { Operator } from "../../operator/operator.js";

/** One run of a scenario: the clean one, or one with a crash or a lagging watch. */
export interface CrashTestRun {
  /** New for each run. Put it in the name of whatever the run makes outside it. */
  readonly namespace: string;
  /** For the scenario's own requests, which never crash. */
  readonly client: Client;
}

/** The scenario that `crashTest` plays, and how it compares the outcomes. */
export interface CrashTestOptions {
  /** An administrator's kubeconfig for a test cluster that has the CRDs. The runs' namespaces stay in it. */
  readonly kubeConfig: KubeConfigSource;
  /**
   * Makes a new operator, for each start and restart. It runs in the run's namespace on the test cluster,
   * whatever its own options say, and without coordination, monitoring or webhooks. With `ownsElsewhere` it also
   * watches the namespaces whose names contain the run's, and those that its `namespaces` lists by name.
   */
  readonly operator: (run: CrashTestRun) => Operator | Promise<Operator>;
  /** What the operator connects with, such as `kubeConfigForOperator` gives. Default: `kubeConfig`. */
  readonly operatorKubeConfig?: KubeConfigSource;
  /** The scenario, by name and in order. After each step the operator is left to settle, and all is compared. */
  readonly steps: Readonly<Record<string, (run: CrashTestRun) => unknown>>;
  /** Reads, as JSON, what the run has made outside the cluster. Default: only the cluster is compared. */
  readonly outside?: (run: CrashTestRun) => unknown;
  /** Paths such as `status.certificate`, whose values may differ as long as they are there. Default: none. */
  readonly ignore?: readonly string[];
  /** Lets a restarted operator write, as one that calls `client.apply` does, if nothing changes. Default: false. */
  readonly writesOnRestart?: boolean;
  /** Also replays each step with the watch of one kind lagging behind the others, for each kind. Default: false. */
  readonly laggingWatches?: boolean;
  /** How long the operator may take to start, and to settle after a step. Default: 30s. */
  readonly timeout?: Duration;
  /** Default: nothing is logged. */
  readonly logger?: Logger;
}

/** What a crash test that passed has tried. */
export interface CrashTestResult {
  /** The crashes that were survived, such as `after write 2 of step "create" (patch widgets/status one)`. */
  readonly crashes: readonly string[];
  /** How many crash points were never reached, because a replay needed fewer writes than the clean run. */
  readonly unreached: number;
  /** With `laggingWatches`, the lags that were survived, such as `the watch of secrets lagging in step "create"`. */
  readonly lags?: readonly string[];
}
