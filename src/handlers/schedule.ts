import { croner } from "../schema/libraries.js";

/** The times that a cron expression names, in epoch milliseconds. It reads no clock. */
export interface Schedule {
  /** The first after `time`, if there is one. */
  next(time: number): number | undefined;
  /** The last up to and including `time`. */
  latest(time: number): number | undefined;
}

export function parseSchedule(cron: string, timeZone = "UTC"): Schedule {
  try {
    new Intl.DateTimeFormat("en", { timeZone });
  } catch {
    throw new TypeError(
      `timeZone: ${JSON.stringify(timeZone)} is not a time zone. Use a name such as "Europe/Paris".`,
    );
  }
  const refusal = (why: string): TypeError =>
    new TypeError(
      `cron: ${JSON.stringify(cron)} ${why}. Use five fields, such as "30 2 * * *" for 02:30 each day.`,
    );
  // The library would take such text for a single date.
  if (typeof cron !== "string" || cron.includes(":")) throw refusal("is not a cron expression");
  const { Cron } = croner();
  const validation = Cron.validate(cron);
  if (!validation.valid) throw refusal(`is not a cron expression (${validation.message})`);
  const times = new Cron(cron, { timezone: timeZone });
  if (!times.nextRun()) throw refusal("names no time that is still to come");
  return {
    next: (time) => times.nextRun(new Date(time))?.getTime(),
    latest: (time) => times.previousRuns(1, new Date(time + 1))[0]?.getTime(),
  };
}
