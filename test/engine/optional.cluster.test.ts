import { ConfigMap } from "crdkit/k8s";
import { beforeAll, expect, test, vi } from "vitest";
import { monitored } from "../monitoring/monitored.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";
import { stage } from "./stage.js";

const group = "optional.test.example.com";
const Widget = testKind(group);
const crdPath = ({ crd }: any) =>
  `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${crd.metadata.name}`;
const names = (objects: any[]) => objects.map(({ metadata }) => metadata.name).join();
const well = { livez: 200, healthz: 200, readyz: 200 };

describeCluster("reads of many objects, and of kinds that may be missing", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  test("list follows the objects that match, in the object's namespace unless told otherwise", async () => {
    const s = await stage(Widget);
    const other = await cluster.newNamespace();
    const labels = { tier: "gold" };
    const make = (name: string, more: object) =>
      s.client.create(ConfigMap, { metadata: { ...s.ref(name), ...more } });
    await Promise.all([
      make("b", { labels }),
      make("a", { labels }),
      make("far", { labels, namespace: other }),
    ]);
    const here = vi.fn(({ list }) => names(list(ConfigMap, { labels })));
    const reads = [ConfigMap];
    const handlers = [
      Widget.reconcile({ into: "a", reads }, here),
      Widget.reconcile({ into: "b", reads }, ({ list }) =>
        names(list(ConfigMap, { labels, namespace: other })),
      ),
      Widget.reconcile(
        { into: "count", reads },
        ({ list }) => list(ConfigMap, { labels, namespace: "*" }).length,
      ),
      Widget.reconcile({ id: "undeclared" }, ({ list }) => list(ConfigMap)),
      Widget.reconcile({ id: "misspelt", reads }, ({ list }) => list(ConfigMap, { label: labels })),
    ];
    await s.start(handlers, { namespaces: [s.namespace, other] });
    await s.create();
    await s.settle();
    expect(await s.status()).toEqual({ a: "a,b", b: "far", count: 3 });
    expect(s.logs.about("ConfigMap is not declared")).toMatchObject([{ handler: "undeclared" }]);
    expect(s.logs.about("misspelt")[0]!.error).toContain("label");

    await make("plain", {});
    await make("farther", { labels, namespace: other });
    await expect.poll(s.status).toMatchObject({ b: "far,farther", count: 4 });
    await s.settle();
    expect(here).toHaveBeenCalledTimes(1);
    await s.client.patch(ConfigMap, s.ref("a"), { metadata: { labels: { tier: "tin" } } });
    await expect.poll(s.status).toMatchObject({ a: "b", count: 3 });
  });

  test("an operator is healthy without an optional CRD, and follows it as it comes and goes", async () => {
    const Monitor = testKind(group, { kind: "Monitor" });
    const s = await monitored(Widget);
    const { codes, metric } = await s.start([
      Widget.reconcile({ into: "a", owns: [Monitor.optional()], prune: true }, async (context) => {
        if (context.installed(Monitor)) await context.apply(new Monitor({ metadata: { name: "child" } }));
        return `${context.installed(Monitor)} ${names(context.list(Monitor))}`;
      }),
      Monitor.optional().reconcile({ into: "a" }, () => "handled"),
    ]);
    await s.create();
    await expect.poll(s.status).toEqual({ a: "false " });
    expect([await codes(), await metric("crdkit_watches_failing")]).toEqual([well, 0]);
    expect(s.logs.lines.filter(({ level }) => ["warn", "error"].includes(level))).toEqual([]);

    await cluster.installCrds(Monitor.crd);
    await expect.poll(s.status).toEqual({ a: "true child" });
    await expect.poll(() => s.get("child", Monitor)).toMatchObject({ status: { a: "handled" } });
    await cluster.request("DELETE", crdPath(Monitor));
    await expect.poll(s.status).toEqual({ a: "false " });
    expect(await codes()).toEqual(well);
  });

  test("reads of a kind that stops being served miss, and nothing is pruned on the strength of that", async () => {
    const Source = testKind(group, { kind: "Source" });
    await cluster.installCrds(Source.crd);
    const serve = (served: boolean) =>
      cluster.request("PATCH", crdPath(Source), {
        spec: { versions: [{ ...Source.crd.spec.versions[0], served }] },
      });
    const s = await stage(Widget);
    await s.client.create(Source, { metadata: s.ref("x") });
    const options = { into: "a", owns: [ConfigMap], reads: [Source.optional()], prune: true };
    await s.start([
      Widget.reconcile(options, async ({ get, apply }) => {
        if (!get(Source, { name: "x" })) return "missing";
        await apply(new ConfigMap({ metadata: { name: "copy" } }));
        return "found";
      }),
    ]);
    await s.create();
    await expect.poll(s.status).toEqual({ a: "found" });
    await serve(false);
    await expect.poll(s.status).toEqual({ a: "missing" });
    expect(s.logs.about("pruning is put off")).not.toEqual([]);
    await serve(true);
    await expect.poll(s.status).toEqual({ a: "found" });
    expect(s.proxy.find({ verb: "delete" })).toEqual([]);
  });

  test("a new kind counts as installed only once every watched namespace has found it", async () => {
    const Late = testKind(group, { kind: "Late" });
    const s = await stage(Widget);
    const other = await cluster.newNamespace();
    const run = vi.fn(({ installed, list }) => (installed(Late) ? names(list(Late)) : "absent"));
    await s.start([Widget.reconcile({ into: "a", reads: [Late.optional()] }, run)], {
      namespaces: [s.namespace, other],
    });
    const slow = s.proxy.inject({ on: { resource: "lates", namespace: s.namespace }, hold: "request" });
    await slow.hit;
    await cluster.installCrds(Late.crd);
    await s.client.create(Late, { metadata: s.ref("x") });
    await expect.poll(() => s.proxy.watches({ resource: "lates" }).count).toBe(1);
    await s.create();
    await expect.poll(() => run.mock.results).toEqual([{ type: "return", value: "absent" }]);
    slow.release();
    await expect.poll(s.status).toEqual({ a: "x" });
  });
});
