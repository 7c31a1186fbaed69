// The operator on both sides of a preemption. Its daemon notes in a journal for how long it has each object.
import { appendFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { pause } from "../../src/client/abort.js";
import { testKind } from "../support/kinds.js";

export const Widget = testKind("preemption.test");

export function handlersOf(identity: string, journal: string) {
  const note = (verb: string, { metadata }: any) =>
    appendFileSync(journal, `${identity} ${verb} ${metadata.name}\n`);
  return [
    Widget.onCreate({ into: "b" }, ({ object }: any) => (note("creates", object), identity)),
    Widget.reconcile({ into: "a" }, () => identity),
    Widget.daemon({ id: "hold" }, async ({ object, signal }: any) => {
      note("takes", object);
      await pause(600_000, signal);
      // Longer than the other side needs to take over, if it did not wait.
      await setTimeout(600);
      note("leaves", object);
    }),
  ];
}
