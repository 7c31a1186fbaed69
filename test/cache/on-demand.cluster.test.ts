import { Operator } from "crdkit";
import { ConfigMap, Deployment, Secret } from "crdkit/k8s";
import { runHandlers } from "crdkit/testing";
import { beforeAll, expect, test } from "vitest";
import { usageOf } from "../../src/cache/usage.js";
import { stage } from "../engine/stage.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";
import { deploymentOf } from "../support/workloads.js";

const Widget = testKind("on-demand.test.example.com");

async function setUp() {
  const s = await stage(Widget);
  const store = ({ engine }: any, kind = "Secret") =>
    [...engine.cache.all()].find((one: any) => one.descriptor.kind === kind);
  return {
    ...s,
    store,
    secret(name: string, value: string) {
      const annotations = { "kubectl.kubernetes.io/last-applied-configuration": btoa(value) };
      return s.client.apply(Secret, { metadata: { ...s.ref(name), annotations }, stringData: { value } });
    },
    fetched: (resource = "secrets") => s.proxy.find({ verb: "get", resource }).map(({ name }) => name),
    loaded: (runtime: any) =>
      Array.from(store(runtime).loaded.all(), ({ metadata }: any) => metadata.name).sort(),
  };
}

const copyValue = Widget.reconcile(
  { into: "a", reads: [Secret.onDemand()] },
  async ({ object, load }: any) => {
    const secret = await load(Secret, { name: object.spec.ref });
    return secret ? atob(secret.data.value) : "missing";
  },
);

describeCluster("a kind that is read on demand", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  test("is cached as metadata, and an object is kept just while a latest run has loaded it", async () => {
    const s = await setUp();
    for (const name of ["a", "b", "unread"]) await s.secret(name, `${name}-value`);
    for (const name of ["one", "two"]) await s.create({ ref: "a" }, { name });
    const runtime = await s.start([copyValue]);
    await s.settle();
    expect([await s.status(), s.fetched(), s.loaded(runtime)]).toEqual([{ a: "a-value" }, ["a"], ["a"]]);
    expect(JSON.stringify([...s.store(runtime).objects])).not.toMatch(
      new RegExp(`"data"|${btoa("unread-value")}`),
    );

    await s.patch({ spec: { size: 2 } });
    await s.secret("unread", "changed");
    await s.settle();
    expect(s.fetched()).toEqual(["a"]);
    await s.client.patch(Secret, s.ref("a"), { stringData: { value: "new" } });
    await s.settle();
    expect([await s.status("two"), s.fetched()]).toEqual([{ a: "new" }, ["a", "a"]]);

    await s.patch({ spec: { ref: "b" } });
    await s.settle();
    expect(s.loaded(runtime)).toEqual(["a", "b"]);
    await s.delete("two");
    await expect.poll(() => s.loaded(runtime)).toEqual(["b"]);
    await s.client.delete(Secret, s.ref("b"));
    await expect.poll(s.status).toEqual({ a: "missing" });
    await s.settle();
    expect(s.loaded(runtime)).toEqual([]);
  });

  test("load is never older than the watch or our own write, and finds out what the watch has yet to say", async () => {
    const s = await setUp();
    await s.secret("own", "before");
    await s.secret("gone", "before");
    const seen: unknown[] = [];
    const handler = Widget.onCreate(
      { id: "main", reads: [Secret.onDemand()] },
      async ({ load, client }: any) => {
        const value = async (name: string) => (await load(Secret, { name }))?.data.value;
        await value("own");
        await client.patch(Secret, s.ref("own"), { stringData: { value: "after" } });
        seen.push(await value("own"), await value("gone"));
      },
    );
    await s.start([handler]);
    await s.settle();
    s.proxy.watches({ resource: "secrets" }).hold();
    await s.client.delete(Secret, s.ref("gone"));
    await s.create();
    await expect.poll(() => seen).toEqual([btoa("after"), undefined]);
  });

  test("children are repaired, pruned and waited for, with no write on restart, under the derived RBAC", async () => {
    const s = await setUp();
    const owns = [ConfigMap.onDemand(), Deployment.onDemand()];
    const handler = Widget.reconcile(
      { id: "main", owns, prune: true },
      async ({ object, apply, waitUntilReady }: any) => {
        for (const name of object.spec.names)
          await apply(new ConfigMap({ metadata: { name }, data: { a: "1" } }));
        if (object.spec.size) waitUntilReady(await apply(deploymentOf("web", "web:1")));
      },
    );
    const operator = new Operator({
      name: "test.example.com",
      namespaces: [s.namespace],
      handlers: [handler],
    });
    await s.create({ names: ["a", "b"] });
    await s.start([handler], { kubeConfig: await cluster.kubeConfigForOperator(operator) });
    await s.settle();
    await s.client.patch(ConfigMap, s.ref("a"), { data: { a: "edited" } });
    await s.patch({ spec: { names: ["a"] } });
    const maps = async () =>
      (await s.client.list(ConfigMap, { namespace: s.namespace })).map(({ data }) => data);
    await expect.poll(maps).toEqual([{ a: "1" }]);

    await s.restart([handler]);
    await s.settle();
    expect([s.writes(), s.fetched("configmaps")]).toEqual([[], ["a"]]);
    await s.patch({ spec: { size: 1 } });
    await expect.poll(() => s.logs.about("its controller has not seen")).toHaveLength(1);
    await s.client.patchStatus(Deployment, s.ref("web"), { observedGeneration: 1 });
    await expect.poll(() => s.logs.about("waiting for Deployment web").length).toBeGreaterThan(1);
  });

  test("`changed` follows the content of what was loaded, across a restart", async () => {
    const s = await setUp();
    await s.client.create(ConfigMap, { metadata: s.ref("tuning"), data: { a: "1" } });
    const sent: string[] = [];
    const send = async ({ load }: any) => void sent.push((await load(ConfigMap, { name: "tuning" })).data.a);
    const handler = Widget.external(
      { id: "main", reads: [ConfigMap.onDemand()], observe: () => sent[0] },
      { create: send, upToDate: ({ changed }: any) => !changed, update: send },
    );
    await s.create();
    await s.start([handler]);
    await s.settle();
    await s.restart([handler]);
    await s.settle();
    await s.stop();
    await s.client.patch(ConfigMap, s.ref("tuning"), { data: { a: "2" } });
    await s.start([handler]);
    await expect.poll(() => sent).toEqual(["1", "2"]);
  });

  test("a kind that is cached whole is listed in bounded pages, and one that is little read gets advice", async () => {
    const s = await setUp();
    const value = "x".repeat(600_000);
    await Promise.all(
      Array.from({ length: 22 }, (_, index) =>
        s.client.create(Secret, { metadata: s.ref(`s${index}`), stringData: { value } }),
      ),
    );
    await s.create();
    const runtime = await s.start([
      Widget.reconcile({ id: "main", reads: [Secret] }, ({ load }: any) => void load(Secret, { name: "s0" })),
    ]);
    await expect.poll(() => s.logs.about("Secret.onDemand()")).toHaveLength(1);
    const limits = s.proxy
      .find({ verb: "list", resource: "secrets" })
      .map(({ query }) => Number(query.limit));
    expect([limits.slice(0, 3), Math.max(...limits.slice(2)), s.fetched()]).toEqual([[500, 32, 2], 2, []]);
    const { objects, bytes, bytesRead } = usageOf(s.store(runtime));
    expect([objects, Math.round(bytes / 800_000), Math.round(bytesRead / 800_000)]).toEqual([22, 22, 1]);
    await s.stop();
    await cluster.request("DELETE", `/api/v1/namespaces/${s.namespace}/secrets`);
  });
});

test("runHandlers loads from the other objects", async () => {
  const others = [new Secret({ metadata: { name: "a" }, data: { value: btoa("offline") } })];
  const { status } = await runHandlers(
    [copyValue],
    new Widget({ metadata: { name: "one" }, spec: { ref: "a" } }),
    { others },
  );
  expect(status).toEqual({ a: "offline" });
});

test("a handled or indexed kind cannot be on demand", () => {
  expect(() => Widget.onDemand().reconcile({ id: "a" }, () => {})).toThrow("a handled kind is cached whole");
  expect(() => Widget.onDemand().index({ id: "a", key: () => "" })).toThrow("needs whole objects");
});
