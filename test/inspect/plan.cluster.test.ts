import { Operator } from "crdkit";
import { ConfigMap, Deployment, Job, Pod, Secret, ServiceAccount } from "crdkit/k8s";
import { beforeAll, expect, test } from "vitest";
import { stage } from "../engine/stage.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";
import { deploymentOf, ownedBy } from "../support/workloads.js";
import { expectPlanToHold, planOf } from "./agreement.js";

const Widget = testKind("plan.test.example.com");
const Gadget = testKind("plan.test.example.com", { kind: "Gadget", statusSubresource: false });

async function setUp() {
  const s = await stage(Widget);
  const { kubeConfig } = s.proxy;
  const make = (handlers: any[], more = {}) =>
    new Operator({
      name: "test.example.com",
      namespaces: [s.namespace],
      handlers,
      kubeConfig,
      logger: s.logs.logger,
      ...more,
    });
  return {
    ...s,
    plan: (handlers: any[], more = {}) => planOf(make(handlers, more), kubeConfig),
    holds: (handlers: any[], more = {}) => expectPlanToHold(() => make(handlers, more), s.namespace),
  };
}

const summary = ({ changes }: any) =>
  changes.map(({ action, kind, name }: any) => `${action} ${kind} ${name}`);
const configMap = (name: string, data = {}) => new ConfigMap({ metadata: { name }, data });

describeCluster("plan", () => {
  beforeAll(() => cluster.installCrds([Widget.crd, Gadget.crd]));

  test("sees each object once, though a list expires between two pages", async () => {
    const s = await setUp();
    await s.create({});
    const create = (name: string) =>
      s.client.create(ConfigMap, { metadata: s.ref(name), data: { text: "x" } });
    for (let i = 0; i < 10; i++)
      await Promise.all(Array.from({ length: 51 }, (_, j) => create(`c-${i}-${j}`)));
    const expiry = s.proxy.inject({ on: ({ query }) => "continue" in query, refuse: 410, times: Infinity });
    const counts: number[] = [];
    const handler = Widget.reconcile({ id: "count", reads: [ConfigMap] }, ({ list }: any) => {
      counts.push(list(ConfigMap).filter(({ data }: any) => data?.text).length);
    });
    expect(await s.plan([handler])).toMatchObject({ changes: [], incomplete: [] });
    expect([counts, expiry.hits.length]).toEqual([[510], 1]);
  });

  test("cannot change the cluster, through any method of the client", async () => {
    const s = await setUp();
    const { ref, namespace } = s;
    const maps = `/api/v1/namespaces/${namespace}/configmaps`;
    await s.create({}, { finalizers: ["example.com/keep"] });
    for (const name of ["patched", "deleted", "raw", "put", "all"])
      await s.client.create(ConfigMap, { metadata: { ...ref(name), labels: { name } }, data: { a: "1" } });
    await s.client.create(Deployment, { ...deploymentOf("web", "web:1"), metadata: ref("web") });
    await s.client.create(Pod, { metadata: ref("pod"), spec: { containers: [{ name: "a", image: "a" }] } });
    const refused: string[] = [];
    const handler = Widget.reconcile({ id: "wild" }, async ({ object, client, event, dryRun }: any) => {
      expect(dryRun).toBe(true);
      event({ reason: "Seen", message: "by plan" });
      await client.create(Secret, { metadata: ref("created"), stringData: { password: "hunter2" } });
      await client.patch(Secret, ref("created"), { metadata: { labels: { and: "patched" } } });
      await client.apply(ConfigMap, { metadata: ref("applied"), data: { a: "1" } });
      await client.patch(ConfigMap, ref("patched"), { data: { a: "2" } });
      expect((await client.get(ConfigMap, ref("patched"))).data).toEqual({ a: "2" });
      await client.patchStatus(Widget, object.metadata, { a: "direct" });
      await client.removeFinalizer(Widget, object.metadata, "example.com/keep");
      await client.delete(ConfigMap, ref("deleted"));
      expect(await client.get(ConfigMap, ref("deleted"))).toBeUndefined();
      await client.scale(Deployment, ref("web"), 5);
      await client.evict(ref("pod"));
      await client.request({ method: "DELETE", path: `${maps}/raw?dryRun=`, body: { dryRun: [] } });
      await client.request({
        method: "PUT",
        path: `${maps}/put`,
        body: { metadata: ref("put"), data: { a: "2" } },
      });
      await client.request({ method: "DELETE", path: maps, query: { labelSelector: "name=all" } });
      for (const path of ["pods/pod/exec", "pods/pod/%70roxy/x", "services/web/proxy/"])
        await client
          .request({ method: "GET", path: `/api/v1/namespaces/${namespace}/${path}` })
          .catch((error: Error) => refused.push(error.message));
    });
    const everything = () =>
      Promise.all(
        [Widget, ConfigMap, Secret, Deployment, Pod].map((kind) => s.client.list(kind, { namespace })),
      );
    const before = await everything();
    const onStartup = ({ client }: any) => client.create(ConfigMap, { metadata: ref("startup") });
    const plan = await s.plan([handler, Widget.onDelete({ id: "bye" }, () => {})], {
      coordination: "leader",
      onStartup,
    });

    expect(plan.incomplete).toEqual([]);
    expect(await everything()).toEqual(before);
    const writes = s.proxy.find({ write: true });
    expect(writes.length).toBeGreaterThan(10);
    for (const { method, query, body, resource } of writes) {
      expect(method === "DELETE" ? (body as any).dryRun : [query.dryRun]).toEqual(["All"]);
      expect(resource).not.toMatch(/events|leases/);
    }
    expect(refused).toEqual(Array(3).fill(expect.stringContaining("cannot be sent as a dry run")));
    expect(summary(plan)).toEqual([
      "delete ConfigMap all",
      "create ConfigMap applied",
      "create Secret created",
      "delete ConfigMap deleted",
      "update Widget one",
      "status Widget one",
      "update ConfigMap patched",
      "delete Pod pod",
      "update ConfigMap put",
      "delete ConfigMap raw",
      "create ConfigMap startup",
      "update Scale web",
    ]);
    expect(JSON.stringify(plan)).not.toMatch(new RegExp(`hunter2|${btoa("hunter2")}`));
  });

  test("holds for pruning, letting go, recreating, and children that the operator handles in turn", async () => {
    const s = await setUp();
    await s.create({ size: 1, names: ["own", "adopted"] });
    await s.client.create(ConfigMap, { metadata: s.ref("adopted") });
    const job = (size: number) => {
      const containers = [{ name: "main", image: `job:${size}` }];
      return new Job({
        metadata: { name: "job" },
        spec: { suspend: true, template: { spec: { restartPolicy: "Never", containers } } },
      });
    };
    const handlers = [
      Widget.reconcile(
        { into: "a", owns: [ConfigMap, Job, Gadget], recreate: [Job], prune: true },
        async ({ object, apply }: any) => {
          for (const name of object.spec.names) await apply(configMap(name, { a: "1" }));
          await apply(job(object.spec.size));
          await apply(new Gadget({ metadata: { name: "part" }, spec: { size: object.spec.size } }));
          return `size ${object.spec.size}`;
        },
      ),
      Gadget.reconcile({ id: "part", owns: [Secret] }, async ({ object, apply }: any) => {
        await apply(
          new Secret({ metadata: { name: "grandchild" }, stringData: { size: `${object.spec.size}` } }),
        );
      }),
    ];
    expect(summary(await s.holds(handlers))).toContain("create Secret grandchild");
    await s.patch({ spec: { size: 2, names: [] } });
    expect(summary(await s.holds(handlers))).toEqual([
      "release ConfigMap adopted",
      "update Secret grandchild",
      "recreate Job job",
      "status Widget one",
      "delete ConfigMap own",
      "update Gadget part",
    ]);
  });

  test("holds for a take-over, and so shows the fields that it would drop", async () => {
    const s = await setUp();
    const old = ownedBy(
      await s.create({}, { finalizers: ["old/finalizer"] }),
      deploymentOf("web", "web:1", { OLD: "1", A: "1" }),
    );
    await s.client.create(
      Deployment,
      { ...old, spec: { ...old.spec, minReadySeconds: 5 } },
      { fieldManager: "manager" },
    );
    const handlers = [
      Widget.reconcile({ id: "main", owns: [Deployment] }, ({ apply }: any) =>
        apply(deploymentOf("web", "web:1", { A: "1" })).then(() => {}),
      ),
      Widget.onDelete({ id: "bye" }, () => {}),
    ];
    const { changes } = await s.holds(handlers, {
      takeOverFrom: { fieldManagers: ["manager"], finalizers: ["old/finalizer"] },
    });
    expect(changes.map(({ diff }) => diff.map(({ op, path }) => `${op} ${path}`))).toEqual([
      ["change metadata.finalizers[0]"],
      ["remove spec.minReadySeconds", "remove spec.template.spec.containers[0].env[0]"],
    ]);
  });

  test("says that it cannot show what a take-over would drop through a handler that it does not call", async () => {
    const s = await setUp();
    await s.create();
    const handlers = [
      Widget.onCreate({ id: "child", owns: [ConfigMap] }, () => {}),
      Widget.onCreate({ id: "childless" }, () => {}),
    ];
    expect((await s.plan(handlers)).incomplete).toEqual([]);
    expect(
      (await s.plan(handlers, { takeOverFrom: { fieldManagers: ["manager"] } })).incomplete,
    ).toMatchObject([
      { handler: "child", reason: "a child that it applies loses each field of manager that it leaves out" },
    ]);
  });

  test("holds for a take-over that leaves a child's finalizers and status alone", async () => {
    const s = await setUp();
    const metadata = { name: "part", finalizers: ["gadgets.example.com/clean-up"] };
    const old = ownedBy(await s.create(), { metadata, spec: { size: 1 }, status: { a: "made" } });
    await s.client.create(Gadget, old, { fieldManager: "manager" });
    const main = Widget.reconcile({ id: "main", owns: [Gadget] }, async ({ apply }: any) => {
      await apply(new Gadget({ metadata: { name: "part" }, spec: { size: 2 } }));
    });
    await s.holds([main], { takeOverFrom: { fieldManagers: ["manager"] } });
    expect(await s.get("part", Gadget)).toMatchObject({ metadata, spec: { size: 2 }, status: { a: "made" } });
  });

  test("holds for two handlers that apply to one list of a child", async () => {
    const s = await setUp();
    await s.create();
    const release = (version: number) =>
      ["main", "sidecar"].map((name) =>
        Widget.reconcile({ id: name, owns: [Deployment] }, async ({ apply }: any) => {
          const deployment: any = deploymentOf("web", "web:1");
          deployment.spec.template.spec.containers = [{ name, image: `${name}:${version}` }];
          await apply(deployment);
        }),
      );
    expect((await s.holds(release(1))).incomplete).toEqual([]);
    const { changes, incomplete } = await s.holds(release(2));
    expect([changes[0]!.diff.map((one) => one.new), incomplete]).toEqual([["main:2", "sidecar:2"], []]);
  });

  test("shows that an object goes with its last finalizer, and that a token changes nothing", async () => {
    const s = await setUp();
    await s.create({}, { finalizers: ["test.example.com/finalizer"] });
    await s.delete();
    await s.client.create(ServiceAccount, { metadata: s.ref("app") });
    const path = `/api/v1/namespaces/${s.namespace}/serviceaccounts/app/token`;
    const onStartup = ({ client }: any) => client.request({ method: "POST", path, body: { spec: {} } });
    const plan = await s.plan([Widget.reconcile({ id: "main" }, () => {})], { onStartup });
    expect(summary(plan)).toEqual(["delete Widget one"]);
  });

  test("only lists other handlers and external actions, and says where it stopped", async () => {
    const s = await setUp();
    await s.create();
    const called: string[] = [];
    const call = (what: string, value?: unknown) => () => (called.push(what), value);
    const created = Widget.onCreate({ id: "created" }, call("onCreate"));
    const handlers = [
      created,
      Widget.onEvent({ id: "raw" }, call("onEvent")),
      Widget.daemon({ id: "side" }, call("daemon")),
      Widget.external({ id: "missing", observe: call("observe") }, { create: call("create") }),
      Widget.external(
        { id: "drifted", observe: () => 1 },
        { create: call("create"), upToDate: call("upToDate", false), update: call("update") },
      ),
      Widget.reconcile({ id: "later", after: [created] }, call("later")),
      Widget.reconcile({ id: "waits" }, ({ waitFor }: any) => waitFor(false, "rain")),
      Widget.reconcile({ id: "fails" }, () => Promise.reject(new Error("no luck"))),
      Widget.reconcile({ id: "spins" }, ({ requeueAfter }: any) => requeueAfter(0)),
      Widget.reportReady(),
    ];
    const { changes, incomplete } = await s.plan(handlers);
    expect(called).toEqual(["observe", "upToDate"]);
    expect(changes.map(({ action, handler, reason }) => [action, handler, reason])).toEqual([
      ["run", "created", "onCreate is due: start"],
      ["run", "side", "daemon is due: start"],
      ["run", "missing", "its `create` would be called"],
      ["run", "drifted", "its `update` would be called"],
    ]);
    expect(incomplete.map(({ handler, reason }) => [handler, reason])).toEqual([
      ["later", 'it comes after "created"'],
      ["waits", "waiting for rain"],
      ["fails", "no luck"],
      ["spins", "it keeps running: timer"],
    ]);
  });

  test("a kind that is not installed makes it incomplete, not empty", async () => {
    const s = await setUp();
    await s.create();
    const Missing = testKind("missing.plan.test.example.com", { kind: "Missing" });
    const { incomplete } = await s.plan([
      Missing.reconcile({ id: "own" }, () => {}),
      Widget.reconcile({ id: "reader", reads: [Missing] }, () => {}),
    ]);
    const reason = expect.stringContaining("is the CRD installed?");
    expect(incomplete).toMatchObject([
      { handler: "reader", reason },
      { handler: "own", reason },
    ]);
  });

  test("costs the requests of a restart, and one dry run for each write", async () => {
    const s = await setUp();
    for (let index = 0; index < 20; index++) await s.create({}, { name: `w${index}` });
    const release = (version: string) => [
      Widget.reconcile({ into: "a", owns: [ConfigMap] }, async ({ object, apply }: any) => {
        await apply(configMap(object.metadata.name, { version }));
        return version;
      }),
    ];
    await s.start(release("1"));
    await s.settle();
    await s.stop();
    const cost = async (version: string) => {
      s.proxy.requests.length = 0;
      await s.plan(release(version));
      return s.proxy.requests
        .filter(({ resource }) => !resource.startsWith("/"))
        .map(({ verb }) => verb)
        .sort();
    };
    expect(await cost("1")).toEqual(["list", "list"]);
    expect(await cost("2")).toEqual(["list", "list", ...Array(40).fill("patch")]);
  });
});
