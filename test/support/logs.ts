import { pino } from "pino";

/** A logger that keeps its lines. */
export function recordLogs() {
  const lines: Record<string, any>[] = [];
  const logger = pino(
    { level: "debug", base: null, formatters: { level: (level) => ({ level }) } },
    { write: (line) => void lines.push(JSON.parse(line)) },
  );
  return {
    logger,
    lines,
    /** The lines at info or above that mention `text`, in any field. */
    about: (text: string) =>
      lines.filter((line) => line.level !== "debug" && Object.values(line).join(" ").includes(text)),
  };
}
