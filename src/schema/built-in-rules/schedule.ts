import { parseGoDuration } from "../formats/time.js";
import type { Rule } from "./rule.js";

const fields: readonly (readonly [name: string, least: number, most: number, words?: string])[] = [
  ["minute", 0, 59],
  ["hour", 0, 23],
  ["day of the month", 1, 31],
  ["month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"],
  ["day of the week", 0, 6, "sun mon tue wed thu fri sat"],
];
const shorthands = ["@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly"];

/** A CronJob's dialect is its own: it has no seconds, no `L` or `#`, and no 7 for Sunday. */
export const schedule: Rule = (text: string) => {
  if (text.includes("TZ")) return "must not name a time zone: use timeZone";
  if (text.startsWith("@")) {
    const isInterval = text.startsWith("@every ") && parseGoDuration(text.slice(7)) !== undefined;
    return (
      !isInterval && !shorthands.includes(text) && `must be one of ${shorthands.join(", ")}, or five fields`
    );
  }
  const parts = text.trim().split(/\s+/);
  if (parts.length !== fields.length)
    return `must have five fields: ${fields.map(([name]) => name).join(", ")}`;
  const wrong = fields.find((field, index) => !parts[index]!.split(",").every((term) => isTerm(term, field)));
  return (
    wrong &&
    `has an invalid ${wrong[0]}: use *, or numbers from ${wrong[1]} to ${wrong[2]}, as in 1,3-5 or */2`
  );
};

function isTerm(term: string, [, least, most, words]: (typeof fields)[number]): boolean {
  const numberOf = (text: string): number => {
    const position = words?.split(" ").indexOf(text.toLowerCase()) ?? -1;
    return position >= 0 ? least + position : /^\+?\d+$/.test(text) ? Number(text) : NaN;
  };
  const [range = "", step = "1", ...moreSteps] = term.split("/");
  if (moreSteps.length > 0 || !/^\+?0*[1-9]\d*$/.test(step)) return false;
  const [from = "", to = from, ...moreEnds] = range.split("-");
  if (term === "" || from === "*" || from === "?") return true;
  return (
    moreEnds.length === 0 && least <= numberOf(from) && numberOf(from) <= numberOf(to) && numberOf(to) <= most
  );
}

export const timeZone: Rule = (name: string) =>
  !isTimeZone(name) && "must be a time zone such as Europe/Paris";

function isTimeZone(name: string): boolean {
  try {
    // Intl also takes offsets, names in any case, and abbreviations such as PST.
    if (/^[A-Z]{3}$/.test(name)) return /UTC|UCT|GMT|[CEMW]ET|[EMH]ST|PRC|RO[CK]/.test(name);
    const known = new Intl.DateTimeFormat("en", { timeZone: name }).resolvedOptions().timeZone;
    return /^[A-Z]/.test(name) && (known === name || known.toLowerCase() !== name.toLowerCase());
  } catch {
    return false;
  }
}
