import { counted } from "../../codegen/words.js";
import type { Change } from "../../src/index.js";
import type { PlannedChange } from "../../src/operator/inspect/changes.js";
import type { OperatorPlan } from "../../src/operator/inspect/plan.js";
import { objectKey } from "../../src/schema/content.js";
import { toYaml } from "../yaml.js";
import { paint, type Screen, type Style } from "./tree.js";

interface Look {
  readonly sign: string;
  readonly style: Style;
  readonly fate: string;
  readonly total: string;
}

const looks: Readonly<Record<PlannedChange["action"], Look>> = {
  create: { sign: "+", style: "green", fate: "will be created", total: "to create" },
  update: { sign: "~", style: "yellow", fate: "will be updated", total: "to update" },
  recreate: { sign: "-/+", style: "red", fate: "will be deleted and created again", total: "to recreate" },
  delete: { sign: "-", style: "red", fate: "will be deleted", total: "to delete" },
  release: { sign: "~", style: "yellow", fate: "will be let go", total: "to let go" },
  status: { sign: "~", style: "cyan", fate: "will get a new status", total: "to get a new status" },
  run: { sign: ">", style: "magenta", fate: "will have a handler run", total: "to run" },
};

export function planText({ changes, incomplete, objects }: OperatorPlan, screen: Screen): string {
  const blocks = changes.map((change) => {
    const { sign, style, fate } = looks[change.action];
    const title = paint(
      screen,
      ["bold", style].flat() as Style,
      `${sign} ${change.kind} ${objectKey(change)}`,
    );
    const body = change.reason
      ? [paint(screen, "reset", change.reason)]
      : change.diff.flatMap((one) => diffLines(one, screen));
    return [
      `${title} ${fate} ${paint(screen, "gray", `(${change.handler})`)}`,
      ...body.map((line) => `    ${line}`),
    ];
  });
  const stops = incomplete.map(({ kind, namespace, name = "*", handler, reason }) => [
    `${paint(screen, ["bold", "yellow"], `! ${kind} ${objectKey({ namespace, name })}`)} is planned only in part ${paint(screen, "gray", `(${handler})`)}`,
    `    ${paint(screen, "reset", reason)}`,
  ]);

  const totals = Object.entries(looks).flatMap(([action, { total }]) => {
    const count = changes.filter((change) => change.action === action).length;
    return count > 0 ? `${count} ${total}` : [];
  });
  const summary = [
    `Plan for ${counted(objects, "object")}: ${totals.join(", ") || "no changes"}.`,
    ...(stops.length > 0
      ? [`${counted(stops.length, "handler")} did not get to the end, so more may follow.`]
      : []),
  ];
  return [...blocks, ...stops, [paint(screen, "bold", summary.join(" "))]]
    .map((lines) => lines.join("\n"))
    .join("\n\n");
}

function diffLines({ op, path, old, new: next }: Change, screen: Screen): string[] {
  const [before, after] = [old, next].map((value) =>
    value === undefined ? [] : toYaml([value]).trimEnd().split("\n"),
  );
  const isScalar = (value: unknown, lines: readonly string[]): boolean =>
    lines.length === 1 && (typeof value !== "object" || value === null || /^(\[]|{})$/.test(lines[0]!));
  if (op === "change" && isScalar(old, before!) && isScalar(next, after!))
    return [
      `${paint(screen, "yellow", `~ ${path}:`)} ${paint(screen, "red", before![0]!)} -> ${paint(screen, "green", after![0]!)}`,
    ];
  const side = (sign: string, style: Style, value: unknown, lines: readonly string[]): string[] => {
    if (lines.length === 0) return [];
    const all = isScalar(value, lines)
      ? [`${path}: ${lines[0]}`]
      : [`${path}:`, ...lines.map((line) => `  ${line}`)];
    return all.map((line) => paint(screen, style, `${sign} ${line}`));
  };
  return [...side("-", "red", old, before!), ...side("+", "green", next, after!)];
}
