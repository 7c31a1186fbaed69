import { Operator } from "crdkit";
import { ConfigMap, Secret } from "crdkit/k8s";
import { beforeAll, expect, test } from "vitest";
import { fleet, name } from "../coordination/fleet.js";
import { stage } from "../engine/stage.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";
import { configMap, numbered } from "./support.js";

const group = "scope.faults.test";
const Widget = testKind(group);

describeCluster("scope", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  test("a kind that is read in two sets of namespaces is read in both", async () => {
    const s = await stage(Widget);
    const namespaces = [await cluster.newNamespace(), await cluster.newNamespace()];
    const reads = namespaces.map((namespace) => Secret.where({ namespaces: [namespace] }));
    await s.create();
    await s.start([
      Widget.reconcile(
        { into: "count", reads },
        ({ get }) => namespaces.filter((namespace) => get(Secret, { name: "login", namespace })).length,
      ),
    ]);
    for (const [i, namespace] of namespaces.entries()) {
      await s.client.create(Secret, { metadata: { name: "login", namespace } });
      await expect.poll(s.status).toEqual({ count: i + 1 });
    }
  });

  test("a kind that is owned under two label selectors has the children of both, each once", async () => {
    const s = await stage(Widget);
    const owns = [ConfigMap.where({ labels: { x: true } }), ConfigMap.where({ labels: { y: true } })];
    await s.create({ names: ["x", "y", "x-y"] });
    await s.start([
      Widget.reconcile({ into: "count", owns, prune: true }, async ({ object, apply, children }) => {
        for (const child of object.spec.names) {
          const labels = Object.fromEntries(child.split("-").map((label: string) => [label, "yes"]));
          await apply(new ConfigMap({ metadata: { name: child, labels } }));
        }
        return children(ConfigMap).length;
      }),
    ]);
    await expect.poll(s.status).toEqual({ count: 3 });
    await s.patch({ spec: { names: [] } });
    await expect.poll(() => s.client.list(ConfigMap, { namespace: s.namespace })).toEqual([]);
  });

  test("a namespace whose Role is gone is named in the log, and the others are served", async () => {
    const s = await stage(Widget);
    const lost = await cluster.newNamespace();
    const namespaces = [s.namespace, lost];
    const handlers = [
      Widget.reconcile({ into: "a", owns: [ConfigMap] }, () => "handled"),
      Widget.onDelete({ id: "clean" }, () => {}),
    ];
    const kubeConfig = await cluster.kubeConfigForOperator(
      new Operator({ name, handlers, namespaces }),
      s.namespace,
    );
    await s.start(handlers, { namespaces, kubeConfig });
    await s.create({}, { namespace: lost });
    const stranded = { name: "one", namespace: lost };
    await expect.poll(() => s.client.get(Widget, stranded)).toHaveProperty("status");

    // What the namespace controller does to a deleted namespace, in the order that strands the object.
    await cluster.request("DELETE", `/apis/rbac.authorization.k8s.io/v1/namespaces/${lost}/roles`);
    await expect
      .poll(async () => {
        await s.client.patchStatus(Widget, stranded, { a: "undone" } as never);
        return s.logs.about("403 Forbidden");
      })
      .not.toEqual([]);
    await s.client.delete(Widget, stranded);

    await s.restart(handlers, { namespaces, kubeConfig });
    await s.create();
    await expect.poll(s.status).toEqual({ a: "handled" });
    expect(s.logs.about(`cannot watch widgets in namespace ${lost}`)).toMatchObject([
      { msg: expect.stringContaining("Role went with it") },
    ]);
  });

  test.concurrent.for(["leader", "sharded"] as const)(
    "while one handled CRD is missing the other kinds are handled, and it too once it is installed, in %s mode",
    async (mode, context) => {
      const Late = testKind(`${mode}.${group}`, { kind: "Late" });
      const { prepare, create, handledBy, namespace } = await fleet(context, Widget, mode);
      const handlers = [Widget, Late].map((Kind) => Kind.reconcile({ into: "a" }, () => "a"));
      const started = (await prepare("a", handlers)).operator.start();
      await create("one");
      await context.expect.poll(handledBy).toEqual({ one: "a" });

      await cluster.installCrds(Late.crd);
      const metadata = { name: "one", namespace };
      await cluster.client.create(Late, { metadata, spec: {} });
      await started;
      await context.expect.poll(() => cluster.client.get(Late, metadata)).toHaveProperty("status.a", "a");
    },
  );

  test("nothing is made in a terminating namespace, and that is no error", async () => {
    const s = await stage(Widget);
    const names = numbered(20);
    const ran = new Set<string>();
    await Promise.all(names.map((name) => s.create({}, { name })));
    // This cluster has no namespace controller, so the namespace stays terminating, with all that is in it.
    await cluster.request("DELETE", `/api/v1/namespaces/${s.namespace}`);
    await expect
      .poll(() => s.client.create(ConfigMap, { metadata: s.ref("probe") }, { dryRun: true }).catch(String))
      .toContain("being terminated");
    await s.start(
      [
        Widget.reconcile({ id: "child", owns: [ConfigMap] }, async ({ object, apply }) => {
          ran.add(object.metadata.name);
          await apply(configMap(object.metadata.name));
        }),
        Widget.onCreate({ id: "direct" }, async ({ object, client }) => {
          await client.create(Secret, { metadata: s.ref(object.metadata.name) });
        }),
      ],
      { concurrency: 2 },
    );
    await expect.poll(() => ran.size).toBe(names.length);
    await s.settle();
    expect(s.proxy.find({ resource: "configmaps", write: true }).length).toBeLessThan(names.length / 2);
    expect(s.logs.lines.filter(({ level }) => level === "warn" || level === "error")).toEqual([]);
    expect(s.proxy.find({ resource: "events" })).toEqual([]);
  });
});
