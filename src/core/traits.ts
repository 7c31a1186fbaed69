import type { Definition } from "../handlers/definition.js";

/** All that sets one type of handler apart from another. */
export interface Traits {
  /** The part of an object's life in which it runs. One that runs for `events` is outside the plan's order. */
  readonly stage: "live" | "terminating" | "events";
  /** What must be so for it to have any work. */
  readonly needs: "nothing" | "not done" | "a change" | "a takeover" | "no run";
  /**
   * What runs it again after a success:
   * - `never`: nothing.
   * - `each change`: a change of `field` from what it has recorded.
   * - `any input`: a change of `field`, of what it read or of what it wrote, and the clock.
   * - `the clock`: only `every` and `requeueAfter`.
   * - `the schedule`: the next time that `cron` names.
   */
  readonly reruns: "never" | "each change" | "any input" | "the clock" | "the schedule";
  /** What it keeps in the state annotation. Without `progress` there, that lasts as long as the process. */
  readonly stores: "nothing" | "progress" | "creation time" | "last run";
  /** It runs beside the object's other handlers, for as long as it likes. */
  readonly background: boolean;
}

const table: Readonly<Record<Definition["type"] | NonNullable<Definition["variant"]>, Traits>> = {
  onCreate: row("live", "not done", "never", "progress"),
  onUpdate: row("live", "a change", "each change", "progress"),
  onDelete: row("terminating", "nothing", "never", "progress"),
  onResume: row("live", "a takeover", "never", "nothing"),
  onEvent: row("events", "nothing", "never", "nothing"),
  reconcile: row("live", "nothing", "any input", "nothing"),
  external: row("live", "nothing", "any input", "creation time"),
  timer: row("live", "nothing", "the clock", "nothing"),
  daemon: { ...row("live", "nothing", "the clock", "nothing"), background: true },
  cron: row("live", "nothing", "the schedule", "last run"),
  sweep: row("live", "nothing", "any input", "nothing"),
  report: row("live", "no run", "never", "nothing"),
};

export function traitsOf({ type, variant }: Definition): Traits {
  return table[variant ?? type];
}

/** Whether the handler uses the state annotation or the finalizer. */
export function usesMetadata(handler: Definition): boolean {
  return traitsOf(handler).stores !== "nothing";
}

/** Whether the handler recurs anyway, and so succeeds even when it asks to run again. */
export function recurs(handler: Definition): boolean {
  const { reruns } = traitsOf(handler);
  return reruns === "any input" || reruns === "the clock";
}

function row(
  stage: Traits["stage"],
  needs: Traits["needs"],
  reruns: Traits["reruns"],
  stores: Traits["stores"],
): Traits {
  return { stage, needs, reruns, stores, background: false };
}
