import { styleText } from "node:util";
import { destination, pino, type DestinationStream } from "pino";
import { isRecord } from "../base/json.js";
import type { Logger } from "../base/logger.js";

const levels = ["debug", "info", "warn", "error", "silent"];
const colours = { debug: "gray", info: "green", warn: "yellow", error: "red" } as const;

let batches: DestinationStream | undefined;

/** A write to a pipe costs more than handling an object does, so lines share one. */
function inBatches(): DestinationStream {
  const stderr = destination({ dest: process.stderr.fd, sync: true, minLength: 8192 });
  // The option `periodicFlush` would keep waking an idle operator.
  let timer: NodeJS.Timeout | undefined;
  const flush = (): void => {
    timer = undefined;
    stderr.flush();
  };
  process.on("exit", flush);
  return {
    write(json) {
      stderr.write(json);
      // Warnings and errors never wait: they may be the last words of a process that is about to be killed.
      if (/^{"level":"(info|debug)"/.test(json)) timer ??= setTimeout(flush, 50).unref();
      else stderr.flush();
    },
  };
}

/** Writes to stderr: readable lines on a terminal, and JSON otherwise. */
export function defaultLogger(): Logger {
  const { CRDKIT_LOG_LEVEL: level = "info", CRDKIT_LOG_FORMAT: format } = process.env;
  if (!levels.includes(level)) throw new TypeError(`CRDKIT_LOG_LEVEL must be one of ${levels.join(", ")}.`);
  const readable = format === undefined ? process.stderr.isTTY : format === "text";
  const coloured = process.stderr.isTTY && process.stderr.hasColors();
  return pino(
    {
      level,
      base: null,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (name) => ({ level: name }) },
    },
    readable
      ? { write: (json) => void process.stderr.write(readableLine(json, coloured)) }
      : (batches ??= inBatches()),
  );
}

/** `09:41:07 INFO  Widget default/a: handler "size" succeeded attempt=2` */
export function readableLine(json: string, coloured: boolean): string {
  const { time, level, msg, kind, namespace, name, stack, err, ...fields } = JSON.parse(json) as Record<
    string,
    unknown
  >;
  const paint = (style: Parameters<typeof styleText>[0], text: string): string =>
    coloured ? styleText(style, text, { validateStream: false }) : text;
  const message = asText(msg ?? "");
  const subject = [kind, [namespace, name].filter(Boolean).map(asText).join("/")]
    .filter(Boolean)
    .map(asText)
    .join(" ");
  const details = Object.entries(fields)
    .filter(([key, value]) => key !== "handler" || !message.includes(JSON.stringify(value)))
    .map(([key, value]) => ` ${paint("dim", `${asText(key)}=`)}${asText(value)}`);
  const trace = isRecord(err) ? err.stack : (stack ?? err);
  // A stack begins with the error's message, whose line breaks are anyone's. Only a frame gets a line of its own.
  const parts = typeof trace === "string" ? trace.split(/\n(?= +at |caused by: )/) : [];
  const frames = parts.map((part) => `\n    ${asText(part.trim())}`);
  return [
    paint("dim", new Date(String(time)).toTimeString().slice(0, 8)),
    paint(colours[level as keyof typeof colours] ?? "gray", asText(String(level).toUpperCase()).padEnd(5)),
    `${subject && paint("cyan", `${subject}: `)}${message}${details.join("")}${paint("dim", frames.join(""))}\n`,
  ].join(" ");
}

/** Text from an object can neither start a line of its own nor drive the terminal. */
function asText(value: unknown): string {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  return text.replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, (control) =>
    control === "\n" ? "\\n" : `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
