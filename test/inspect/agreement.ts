import type { Operator, Stored } from "crdkit";
import { expect } from "vitest";
import { changesBetween } from "../../src/operator/inspect/changes.js";
import { Runtime } from "../../src/operator/runtime.js";
import { cluster } from "../support/cluster.js";

const { client, kubeConfig } = cluster;

export const planOf = (operator: Operator, config = kubeConfig) =>
  operator["~plan"]({ kubeConfig: config, selects: () => true });

/** What differs between two runs of the same code: times, and what the server allocates. */
const comparable = ({ action, kind, name, diff }: any) =>
  JSON.parse(
    JSON.stringify({ action: action === "release" ? "update" : action, kind, name, diff }).replace(
      /\d{4}-\d\d-\d\dT[\d:.]+Z/g,
      "TIME",
    ),
  );
const withoutTimes = (change: any) => ({
  ...change,
  diff: change.diff.filter(({ path }: any) => !path.endsWith("lastTransitionTime")),
});

/**
 * Plans, runs the operator until it has nothing to do, and expects that the cluster has changed just as planned,
 * and that a second plan has no changes. Resolves to the first plan.
 */
export async function expectPlanToHold(make: () => Operator, namespace: string) {
  const { handlers } = make()["~definition"];
  const kinds = new Map(
    handlers
      .flatMap(({ kind, owns }) => [kind, ...owns])
      .filter((kind: any) => !kind["~optional"])
      .map((kind) => [kind.kind, kind]),
  );
  const objects = async () => {
    const lists = await Promise.all([...kinds.values()].map((kind) => client.list(kind, { namespace })));
    return new Map(
      (lists.flat() as Stored[]).map((object) => [`${object.kind} ${object.metadata.name}`, object]),
    );
  };
  const before = await objects();
  const plan = await planOf(make());
  expect(await objects()).toEqual(before);

  const operator = make();
  let runtime!: Runtime;
  operator["~runOn"]((options) => (runtime = new Runtime(operator["~definition"], options)));
  try {
    await operator.start();
    const isIdle = ({ queue, controllers }: Runtime["engine"]) =>
      queue.waiting + queue.working === 0 &&
      [...controllers.values()].every(({ schemaCheck }) => schemaCheck.done);
    await expect.poll(() => isIdle(runtime.engine)).toBe(true);
  } finally {
    await operator.stop();
  }

  const after = await objects();
  const uids = (all: typeof before) => Array.from(all.values(), ({ metadata }) => metadata.uid);
  const newUids = new Set(uids(after).filter((uid) => !uids(before).includes(uid)));
  const made = [...new Set([...before.keys(), ...after.keys()])].flatMap((key) => {
    const [kind, name] = key.split(" ");
    return changesBetween(before.get(key), after.get(key), newUids).map((change) => ({
      ...change,
      kind,
      name,
    }));
  });
  const sorted = (changes: readonly any[]) =>
    changes
      .map((change) => withoutTimes(comparable(change)))
      .sort((a, b) => `${a.kind} ${a.name} ${a.action}`.localeCompare(`${b.kind} ${b.name} ${b.action}`));
  expect(sorted(plan.changes)).toEqual(sorted(made));
  expect((await planOf(make())).changes).toEqual([]);
  return plan;
}
