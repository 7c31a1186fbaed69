import process from "node:process";
import { formatPlace, type Notify } from "../src/base/input-error.js";

/** Text from users' files cannot start a line of its own or drive the terminal. */
export function oneLine(text: string): string {
  return text
    .replace(/\s*\n\s*/g, " ")
    .replace(/[\p{Cc}\u2028\u2029]/gu, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

const eraseLine = process.stderr.isTTY ? "\r\x1b[K" : "";

/** A result, on stdout. */
export function print(text: string): void {
  process.stderr.write(eraseLine);
  process.stdout.write(`${text}\n`);
}

/** Sends to stderr what a user's code prints meanwhile, so that stdout holds the result alone. */
export async function keepingStdoutClean<T>(run: () => Promise<T>): Promise<T> {
  const { stdout, stderr } = process;
  const write = stdout.write.bind(stdout);
  stdout.write = stderr.write.bind(stderr);
  try {
    return await run();
  } finally {
    stdout.write = write;
  }
}

/** What a command that keeps running is doing, on stderr. */
export function printStep(message: string): void {
  process.stderr.write(`${eraseLine}${oneLine(message)}\n`);
}

export function printError(message: string): void {
  process.stderr.write(`${eraseLine}error: ${oneLine(message)}\n`);
}

export const printNotice: Notify = (place, message) => {
  process.stderr.write(`${eraseLine}note: ${oneLine(`${formatPlace(place)}: ${message}`)}\n`);
};

/** Silent on a short run. A terminal gets one line that changes, and a log a line every few seconds. */
export function progress(verb: string, things = "files"): (done: number, total: number) => void {
  const interval = process.stderr.isTTY ? 100 : 3000;
  let due = 0;
  return (done, total) => {
    if (done === 0) due = performance.now() + Math.max(1000, interval);
    if (performance.now() < due) return;
    due = performance.now() + interval;
    process.stderr.write(`${eraseLine}${verb} ${done} of ${total} ${things}…${eraseLine ? "" : "\n"}`);
  };
}
