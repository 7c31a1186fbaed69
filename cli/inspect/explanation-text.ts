import type { Explanation } from "../../src/index.js";
import { objectKey } from "../../src/schema/content.js";
import { drawTree, paint, type Branch, type Screen, type Style } from "./tree.js";

const styles: Readonly<Record<string, Style>> = {
  done: "green",
  ready: "green",
  True: "green",
  filtered: "gray",
  Normal: "gray",
  failed: "red",
  Warning: "red",
};

const units = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["m", 60_000],
] as const;

export function explanationText(explanation: Explanation, screen: Screen, now = Date.now()): string {
  const { kind, handlers, problems, conditions, children, events } = explanation;
  /** Each row is a name, a state and a text, and the first two are aligned. */
  const section = (title: string, rows: readonly (readonly [string, string, string])[]): Branch[] => {
    const [names, states] = [0, 1].map((column) => Math.max(...rows.map((row) => row[column]!.length)));
    const branches = rows.map(([name, state, text]) => ({
      label: `${paint(screen, "reset", name.padEnd(names!))}  ${paint(screen, styles[state] ?? "yellow", state.padEnd(states!))}`,
      text,
    }));
    return rows.length > 0 ? [{ label: paint(screen, "bold", title), branches }] : [];
  };
  const branches = [
    ...problems.map((text) => ({ label: paint(screen, ["bold", "red"], "Problem"), text })),
    ...section(
      "Handlers",
      handlers.map(({ id, type, state, reason }) => [`${type} ${id}`, state, reason]),
    ),
    ...section(
      "Conditions",
      conditions.map(({ type, status, reason, message }) => [
        type,
        status,
        [reason, message].filter(Boolean).join(": "),
      ]),
    ),
    ...section(
      "Children",
      children.map((child) => {
        const name = child.namespace === explanation.namespace ? child.name : objectKey(child);
        return [`${child.kind} ${name}`, child.state, child.state === "ready" ? "" : child.message];
      }),
    ),
    ...section(
      "Events",
      events.map(({ type, reason, message, count, lastTimestamp }) => [
        `${age(now - Date.parse(lastTimestamp))} ago`,
        type,
        `${reason}: ${message}${count > 1 ? ` (${count} times)` : ""}`,
      ]),
    ),
  ];
  const label = paint(screen, "bold", `${kind} ${objectKey(explanation)}`);
  return drawTree({ label, branches }, screen.columns).join("\n");
}

function age(milliseconds: number): string {
  const [unit, length] = units.find(([, length]) => milliseconds >= 2 * length) ?? ["s", 1000];
  return `${Math.max(0, Math.floor(milliseconds / length))}${unit}`;
}
