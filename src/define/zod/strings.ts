import { regexes, type core } from "zod";
import { own } from "../../base/json.js";
import { compilePattern } from "../../schema/pattern.js";
import type { Schema } from "../../schema/schema.js";
import { refuse, type Steps } from "../refusal.js";
import { withKeyword } from "./field.js";

type FormatCheck = core.$ZodCheckStringFormatDef &
  Partial<Pick<core.$ZodISODateTimeDef, "precision" | "offset" | "local">> & {
    readonly prefix?: string;
    readonly suffix?: string;
    readonly includes?: string;
    readonly position?: number;
  };

/** The formats that zod judges by more than a pattern that RE2 can run, and what the API server has instead. */
const alternatives: Readonly<Record<string, string>> = {
  url: 'format(z.string(), "uri"), or a .regex()',
  hostname: 'format(z.string(), "hostname")',
  cidrv6: 'format(z.string(), "cidr")',
  credit_card: 'format(z.string(), "creditcard")',
  duration: "duration(), which takes text such as 1h30m",
  base64url: "a .regex()",
  emoji: "a .regex()",
  iban: "a .regex()",
};

export const escapePattern = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** Where a format of Kubernetes takes more than zod's of that name, a pattern makes up the difference. */
export function withStringFormat(schema: Schema, check: FormatCheck, steps: Steps): Schema {
  const matching = (pattern: string): Schema => withKeyword(schema, "pattern", pattern);
  const { format, pattern } = check;
  if (check.prefix !== undefined) return matching(`^${escapePattern(check.prefix)}`);
  if (check.suffix !== undefined) return matching(`${escapePattern(check.suffix)}$`);
  if (check.includes !== undefined && !check.position) return matching(escapePattern(check.includes));
  // One from `z.stringFormat()` may have the name of one of zod's own, without its meaning.
  const builtIn = "fn" in check ? undefined : format;
  if (builtIn === "base64") return matching(regexes.base64.source.replaceAll("\\/", "/"));
  if (builtIn === "date" || builtIn === "ipv6") return withFormat(schema, builtIn, steps);
  if (builtIn === "datetime" && !check.local && check.precision !== -1) {
    return withFormat(matching(dateTimePattern(check)), "date-time", steps);
  }
  const alternative = own(alternatives, format);
  if (pattern && !alternative) return matching(toRe2(pattern, steps));
  return refuse(
    steps,
    `has zod's format ${format}, which the API server cannot check; use ${alternative ?? "a .regex() or a rule()"}`,
  );
}

export function withFormat(schema: Schema, format: string, steps: Steps): Schema {
  if ((schema.format ?? format) !== format)
    refuse(steps, `has the formats ${schema.format} and ${format}; keep one`);
  return { ...schema, format };
}

function dateTimePattern({ precision, offset }: FormatCheck): string {
  const fraction = typeof precision !== "number" ? "(\\.\\d+)?" : precision > 0 ? `\\.\\d{${precision}}` : "";
  return `^[\\d-]{10}T[\\d:]{8}${fraction}${offset ? "(Z|[+-]([01]\\d|2[0-3]):[0-5]\\d)" : "Z"}$`;
}

/** A JavaScript pattern as RE2 writes it. The text stays as it is wherever it can. */
export function toRe2({ source, flags }: RegExp, steps: Steps): string {
  const unicode = flags.includes("u");
  const differs = (what: string): never =>
    refuse(
      steps,
      `has a pattern with ${what}, which means something else to the API server's RE2; write it another way`,
    );
  if (/[vy]/.test(flags)) differs(`the flag ${/[vy]/.exec(flags)![0]}`);

  let inClass = false;
  const text = source.replace(/\\u\{\w+\}|\\u[\da-fA-F]{4}|\\[^]|\[\^?\]|\[:|[[\]]/g, (token) => {
    if (!token.startsWith("\\")) {
      if (inClass ? token === "[:" : token.length > 1 && token.endsWith("]")) differs(token);
      inClass = !token.endsWith("]");
      return token;
    }
    if (/^\\(u\{|[pP])/.test(token) ? !unicode : /^\\([acqz]|ud[89a-f])/i.test(token)) differs(token);
    if (token.length > 2) return `\\x{${token.replace(/\\u|[{}]/g, "")}}`;
    return token === "\\/" ? "/" : token;
  });
  const modes = flags.replace(/[^ims]/g, "");
  const pattern = modes ? `(?${modes})${text}` : text;
  if (compilePattern(pattern)) return pattern;
  const limits = "no lookaround, no backreference and no count above 1000";
  return refuse(
    steps,
    `has a pattern that the API server's RE2 cannot run; it has ${limits}, so use .max() or a rule()`,
  );
}
