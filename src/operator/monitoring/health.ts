import type { Logger } from "../../base/logger.js";
import { settlesWithin } from "../../base/timers.js";
import { toError } from "../../base/to-error.js";
import type { Probe } from "./options.js";
import type { Subject } from "./subject.js";

export interface Check {
  readonly name: string;
  /** What is wrong, in words that anyone who can reach the port may read. */
  problem(): string | undefined | Promise<string | undefined>;
  /** What is worth knowing, and does not fail the check. */
  remarks?(): readonly string[];
}

export interface Verdict {
  readonly passed: boolean;
  /** A line for each check. */
  readonly text: string;
}

/** The checks behind each path. Without webhooks, each path has all those of the one before. */
export function checksByPath(subject: Subject): ReadonlyMap<string, readonly Check[]> {
  const { monitoring, coordination } = subject.definition;
  const custom = (probes: Readonly<Record<string, Probe>>): Check[] =>
    Object.entries(probes).map(
      ([name, probe]) => new CustomCheck(name, probe, monitoring.probeTimeout, subject.log),
    );
  const ifCoordinated = (check: Check): Check[] => (coordination.mode === "none" ? [] : [check]);

  const handlers: Check = {
    name: "handlers",
    problem: () =>
      subject.coordinator?.isStuck ? "some have not ended since the Lease was lost" : undefined,
  };
  const watches: Check = {
    name: "watches",
    problem() {
      const dead = new Set(
        subject.engine.cache.watches.failing().map(({ store }) => store.descriptor.plural),
      );
      return dead.size > 0 ? `cannot watch ${[...dead].join(", ")}` : undefined;
    },
  };
  const leases: Check = {
    name: "leases",
    problem: () => (subject.coordinator?.failure ? "cannot read or write them" : undefined),
  };
  // Like a probe's, its error goes only to the log.
  const startup = (): string | undefined =>
    subject.hooks.retries > 0 && subject.phase === "starting"
      ? `onStartup is being retried, after attempt ${subject.hooks.retries} failed; see the log`
      : undefined;
  const running: Check = {
    name: "running",
    problem: () =>
      subject.phase === "running" ? undefined : (startup() ?? `the operator is ${subject.phase}`),
  };
  const webhooks: Check = {
    name: "webhooks",
    problem: () =>
      subject.webhookPort.serving && subject.phase !== "stopping"
        ? undefined
        : (startup() ?? "not being served"),
  };
  const findings = (broken?: boolean): string[] =>
    subject.webhookPort.findings
      .filter((finding) => broken === undefined || finding.broken === broken)
      .map(({ message, error }) => (error ? `${message} (see the log)` : message));
  const wiring: Check = {
    name: "wiring",
    problem: () => findings(true).join("; "),
    remarks: () => findings(false),
  };
  // An unready pod leaves its Service, which would take the webhooks that still work down with the broken one.
  // And an installer may wait for the pod to be ready before it applies the configurations.
  const wiringRemarks: Check = { name: "wiring", problem: () => undefined, remarks: () => findings() };

  const live = [...ifCoordinated(handlers), ...custom(monitoring.liveness)];
  const healthy = [
    ...live,
    watches,
    ...ifCoordinated(leases),
    ...(subject.definition.webhooks ? [wiring] : []),
  ];
  // Readiness routes webhook calls. It cannot wait for the caches, which may need those calls in order to fill.
  const serving = subject.definition.webhooks ? [...live, webhooks, wiringRemarks] : [...healthy, running];
  const ready = [...serving, ...custom(monitoring.readiness)];
  return new Map([
    ["/livez", live],
    ["/healthz", healthy],
    ["/readyz", ready],
  ]);
}

export async function judge(checks: readonly Check[]): Promise<Verdict> {
  const problems = await Promise.all(checks.map(async (check) => check.problem()));
  const lines = checks.flatMap((check, i) => {
    const { name } = check;
    const remarks = (check.remarks?.() ?? []).map((remark) => `[!] ${name}: ${remark}`);
    if (problems[i]) return [`[-] ${name}: ${problems[i]}`, ...remarks];
    return remarks.length > 0 ? remarks : [`[+] ${name}`];
  });
  const passed = problems.every((problem) => !problem);
  return { passed, text: [...lines, passed ? "ok" : "failed", ""].join("\n") };
}

/** A user's probe. Its error goes only to the log, as it may hold a password. */
class CustomCheck implements Check {
  /** Requests share a call until it settles, so a probe that hangs does not pile up. */
  private call: Promise<string | undefined> | undefined;
  private reported: string | undefined;

  constructor(
    readonly name: string,
    private readonly probe: Probe,
    private readonly timeout: number,
    private readonly log: Logger,
  ) {}

  async problem(): Promise<string | undefined> {
    const error = await (this.call ??= this.start());
    if (error !== this.reported) {
      if (error === undefined) this.log.info(`probe "${this.name}" passes again`);
      else this.log.warn({ error }, `probe "${this.name}" failed`);
    }
    this.reported = error;
    return error === undefined ? undefined : "see the log";
  }

  private async start(): Promise<string | undefined> {
    const timeout = new AbortController();
    const outcome = Promise.resolve()
      .then(() => this.probe({ signal: timeout.signal }))
      .then(
        (value) => (value === false ? "it returned false" : undefined),
        (thrown: unknown) => toError(thrown).message,
      )
      .finally(() => (this.call = undefined));
    if (await settlesWithin(this.timeout, outcome)) return outcome;
    timeout.abort();
    return `it timed out after ${this.timeout} ms`;
  }
}
