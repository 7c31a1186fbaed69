import { Operator, PermanentError } from "crdkit";
import { ConfigMap, Deployment, Secret, ServiceAccount } from "crdkit/k8s";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { stage } from "../engine/stage.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";
import { deploymentOf } from "../support/workloads.js";

const Widget = testKind("explain.test.example.com");

async function setUp(handlers: any[], more = {}) {
  const s = await stage(Widget);
  const options = {
    name: "test.example.com",
    namespaces: [s.namespace],
    handlers,
    logger: s.logs.logger,
    ...more,
  };
  const make = (kubeConfig = cluster.kubeConfig) => new Operator({ ...options, kubeConfig });
  const notices: string[] = [];
  return {
    ...s,
    make,
    notices,
    async run(kubeConfig?: string) {
      const operator = make(kubeConfig);
      onTestFinished(() => operator.stop());
      await operator.start();
      return async () => (await operator.explain(Widget, s.ref("one")))!;
    },
    /** As the command does. */
    outside: async (serviceAccount?: any, kubeConfig = s.proxy.kubeConfig) =>
      (await make()["~explain"](Widget, s.ref("one"), {
        kubeConfig,
        serviceAccount,
        onNotice: (text) => notices.push(text),
      }))!,
  };
}

const standing = ({ handlers }: any) =>
  Object.fromEntries(handlers.map(({ id, state, reason }: any) => [id, `${state}: ${reason}`]));
const nothing = () => {};

describeCluster("explain", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  test("names the filter, the earlier handler and the wait, from outside and inside, and runs nothing", async () => {
    let runs = 0;
    const first = Widget.reconcile({ id: "first" }, () => void runs++);
    const server = Widget.reconcile(
      { id: "server", after: [first], owns: [Deployment.onDemand()], reads: [Secret] },
      async (context: any) => {
        context.get(Secret, { name: "password" });
        context.waitUntilReady(await context.apply(deploymentOf("web", "web:1")));
      },
    );
    const s = await setUp([
      first,
      server,
      Widget.onCreate({ id: "later", after: [server] }, nothing),
      Widget.onCreate({ id: "db", labels: { tier: ["db", "cache"] } }, nothing),
      Widget.onUpdate({ id: "size", field: "spec.size" }, nothing),
      Widget.reportReady(),
    ]);
    await s.create({ size: 1 }, { labels: { tier: "web" } });
    expect(standing(await s.outside())).toMatchObject({
      first: expect.stringMatching(/^due: .*only the running operator knows/),
      server: 'blocked: it comes after "first"; only the running operator knows whether that has succeeded',
      size: "done: its filters passed for the first time, so it only recorded spec.size",
    });
    expect([runs, s.writes().filter(({ path }) => !path.includes("reviews"))]).toEqual([0, []]);

    const inside = await s.run();
    await expect.poll(s.status).toMatchObject({ conditions: [{ reason: "Waiting" }] });
    const common = {
      first: expect.stringMatching(/^done: it has succeeded/),
      server: expect.stringMatching(/^waiting: waiting for Deployment web: /),
      later: 'blocked: it comes after "server"',
      db: 'filtered: label tier is "web", and must be "db" or "cache"',
    };
    const outside = await s.outside();
    expect(standing(outside)).toMatchObject(common);
    expect(outside.children).toMatchObject([{ kind: "Deployment", name: "web", state: "progressing" }]);
    await expect
      .poll(async () => standing(await inside()))
      .toMatchObject({ ...common, size: expect.stringContaining("only recorded") });
    const { reads, runs: past } = (await inside()).handlers[1]!;
    expect(reads).toEqual([
      `Secret ${s.namespace}/password`,
      `Deployment ${s.namespace}/web`,
      "its own deployments",
    ]);
    expect(past![0]).toMatchObject({ cause: "start", outcome: "waiting" });
  });

  test("asks whether the operator is running, if the condition is behind", async () => {
    const s = await setUp([Widget.reconcile({ id: "main" }, nothing), Widget.reportReady()]);
    await s.create({ size: 1 });
    await s.patchStatus({ conditions: [{ type: "Ready", status: "True" }] });
    expect(await s.outside()).toMatchObject({ problems: [], handlers: [{ state: "done" }, {}] });
    await s.patch({ spec: { size: 2 } });
    const problems = [expect.stringContaining("is for generation 1, and the object is at 2")];
    expect(await s.outside()).toMatchObject({ problems, handlers: [{ state: "due" }, {}] });
  });

  test("names a failure, with its Event", async () => {
    const fail = () => Promise.reject(new PermanentError("the quota is used up"));
    const s = await setUp([
      Widget.onCreate({ id: "stored" }, fail),
      Widget.reconcile({ id: "unstored" }, fail),
    ]);
    await s.create();
    const inside = await s.run();
    const events = ["stored", "unstored"].map((id) =>
      expect.objectContaining({ message: `Handler "${id}" failed: the quota is used up` }),
    );
    await expect.poll(async () => (await s.outside()).events).toEqual(expect.arrayContaining(events));
    await expect.poll(async () => standing(await s.outside()).stored).toMatch(/^failed: /);
    expect(await inside()).toMatchObject({
      events,
      handlers: Array(2).fill({ state: "failed", reason: "the quota is used up" }),
    });
  });

  test("tells a delete handler that fails from one that waits", async () => {
    let fails = true;
    const bye = Widget.onDelete({ id: "bye", backoff: "50ms" }, ({ waitFor }: any) => {
      if (fails) throw new Error("the cloud says no");
      waitFor(false, "a backup");
    });
    const s = await setUp([bye, Widget.reportReady()]);
    await s.create({}, { finalizers: ["test.example.com/finalizer"] });
    await s.delete();
    await s.run();
    const said = async () => standing(await s.outside()).bye;
    await expect.poll(said).toMatch(/^failed: the cloud says no/);
    fails = false;
    await expect.poll(said).toMatch(/^waiting: waiting for a backup/);
  });

  test("names a pause, and another party's finalizer", async () => {
    const s = await setUp([Widget.onDelete({ id: "bye" }, nothing)], { pausable: true });
    const annotations = { "test.example.com/crdkit-paused": "true" };
    await s.create(
      {},
      { annotations, finalizers: ["backup.example.com/hold", "test.example.com/finalizer"] },
    );
    await s.delete();
    expect(await s.outside()).toMatchObject({
      handlers: [
        { id: "bye", type: "onDelete", state: "paused", reason: expect.stringContaining("crdkit-paused") },
      ],
      problems: ["the deletion waits for finalizer backup.example.com/hold, which is not this operator's"],
    });
  });

  test("names a missing right, whether it is run as an administrator or as the operator", async () => {
    const s = await setUp([Widget.reconcile({ id: "main", reads: [Secret] }, nothing)], {
      name: "rights.explain.test",
    });
    await s.create();
    const before = new Operator({
      name: "a.test",
      namespaces: [s.namespace],
      handlers: [Widget.reconcile({ id: "main" }, nothing)],
    });
    const kubeConfig = await cluster.kubeConfigForOperator(before, s.namespace);
    const [account] = await s.client.list(ServiceAccount, { namespace: s.namespace });
    await s.outside();
    expect(s.notices).toEqual([expect.stringContaining("name its own with --service-account")]);

    const lack = `lacks the right to list, watch secrets in namespace ${s.namespace}`;
    expect((await s.outside(account!.metadata)).problems).toEqual([expect.stringContaining(lack)]);
    await s.client.create(ServiceAccount, { metadata: s.ref("rights-explain-test") });
    expect((await s.outside()).problems).toContainEqual(expect.stringContaining(lack));
    const blocked = {
      main: `blocked: the right to list and watch secrets in namespace ${s.namespace} is missing`,
    };
    expect(standing(await s.outside(undefined, kubeConfig))).toEqual(blocked);

    const operator = s.make(kubeConfig);
    onTestFinished(() => operator.stop());
    void operator.start();
    await expect.poll(async () => standing(await operator.explain(Widget, s.ref("one")))).toEqual(blocked);
  });

  test("names a missing CRD, be it that of a kind that is read or the object's own", async () => {
    const Missing = testKind("missing.explain.test.example.com", { kind: "Missing" });
    const s = await setUp([
      Widget.reconcile({ id: "main", reads: [Missing, ConfigMap] }, nothing),
      Missing.onCreate({ id: "own" }, nothing),
    ]);
    await s.create();
    const reason = expect.stringMatching(
      /^blocked: the cluster does not serve missings .*is the CRD installed/,
    );
    expect(standing(await s.outside())).toEqual({ main: reason });
    const options = { kubeConfig: cluster.kubeConfig, serviceAccount: undefined, onNotice: nothing };
    expect(standing(await s.make()["~explain"](Missing, s.ref("one"), options))).toEqual({ own: reason });
  });

  test("explains an object that the watch does not select, and knows when there is none", async () => {
    const s = await setUp([Widget.where({ labels: { tier: "db" } }).reconcile({ id: "main" }, nothing)]);
    const inside = await s.run();
    expect([await inside(), await s.outside()]).toEqual([undefined, undefined]);
    await s.create();
    for (const explanation of [inside, s.outside])
      await expect
        .poll(async () => standing(await explanation()))
        .toEqual({ main: 'filtered: label tier is not set, and must be "db"' });
  });
});
