// One replica as a process of its own. It adds a line to the journal for each object that it handles.
import { appendFileSync } from "node:fs";
import { Operator } from "crdkit";
import { testKind } from "../support/kinds.js";

const { journal, kubeConfig, coordination } = JSON.parse(process.argv[2]!);
const { identity, namespace } = coordination;
const Widget = testKind("processes.test");

const created = Widget.onCreate({ into: "b" }, ({ object }: any) => {
  appendFileSync(journal, `${identity} ${object.metadata.name}\n`);
  return identity;
});

let paused = false;
const signed = Widget.reconcile({ into: "a" }, async ({ object, client, event }: any) => {
  if (identity !== "sleeper" || paused) return identity;
  paused = true;
  appendFileSync(journal, "sleeper pauses\n");
  // What follows is the first thing to run after SIGCONT, ahead of every timer.
  process.kill(process.pid, "SIGSTOP");
  event({ reason: "Stale", message: "stale" });
  await client.patch(Widget, object.metadata, { spec: { colour: "stale" } }).catch(() => {});
  appendFileSync(journal, "sleeper woke\n");
  return "stale";
});

const handlers = identity === "sleeper" ? [signed] : [created, signed];
await new Operator({
  name: "test.example.com",
  handlers,
  namespaces: [namespace],
  kubeConfig,
  coordination,
}).run();
