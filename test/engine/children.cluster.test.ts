import { ConfigMap, Deployment } from "crdkit/k8s";
import { beforeAll, expect, test } from "vitest";
import { cluster, describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";
import { stage } from "./stage.js";

const Widget = testKind("children.test.example.com");

const configMaps = (options?: object) =>
  Widget.reconcile({ id: "maps", owns: [ConfigMap], ...options }, async ({ object, apply }) => {
    for (const name of object.spec.names) {
      await apply(new ConfigMap({ metadata: { name }, data: { size: "1", colour: object.spec.colour } }));
    }
  });

const deployment = (cpu: string) =>
  Widget.reconcile({ into: "count", owns: [Deployment] }, async ({ object, apply }) => {
    const labels = { app: "web" };
    const env = object.spec.names.map((name: string) => ({ name, value: "on" }));
    const container = {
      name: "web",
      image: "web",
      env,
      // The server stores neither: one is an atomic list, and the other a map list.
      args: [],
      volumeMounts: [],
      ports: [{ containerPort: 80 }],
      resources: { limits: { cpu } },
    };
    const template = {
      metadata: { labels },
      spec: { containers: [container], volumes: [{ name: "tmp", emptyDir: {} }] },
    };
    const live = await apply(
      new Deployment({ metadata: { name: "web" }, spec: { selector: { matchLabels: labels }, template } }),
    );
    return live.status?.readyReplicas ?? 0;
  });

describeCluster("children", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  test("a child gets the parent's namespace and controller reference, and comes back when changed or deleted", async () => {
    const s = await stage(Widget);
    await s.start([configMaps()]);
    const { metadata } = await s.create({ names: ["child"], colour: "red" });
    const child = () => s.get("child", ConfigMap);
    await expect
      .poll(child)
      .toMatchObject({ metadata: { ownerReferences: [{ uid: metadata.uid, controller: true }] } });
    await s.client.patch(ConfigMap, s.ref("child"), { data: { colour: "green", theirs: "kept" } });
    await expect.poll(child).toMatchObject({ data: { colour: "red", theirs: "kept" } });
    await s.client.delete(ConfigMap, s.ref("child"));
    await s.settle();
    expect((await child()).data).toEqual({ size: "1", colour: "red" });
    await s.patch({ spec: { colour: null } });
    await s.settle();
    expect((await child()).data).toEqual({ size: "1" });
  });

  test("a child's status reaches its parent, and an unchanged child is not sent again, even after a restart", async () => {
    const s = await stage(Widget);
    await s.start([deployment("1")]);
    await s.create({ names: ["A", "B"] });
    await s.settle();
    await s.restart([deployment("1")]);
    await s.client.patchStatus(Deployment, s.ref("web"), { replicas: 1, readyReplicas: 1 });
    await s.settle();
    expect(await s.status()).toEqual({ count: 1 });
    expect(s.proxy.find({ write: true, resource: "deployments" })).toEqual([]);

    await s.patch({ spec: { names: ["B", "A"] } });
    await s.settle();
    expect((await s.get("web", Deployment)).spec.template.spec.containers[0].env[0].name).toBe("B");
  });

  test("a value that the server rewrites is not sent again either", async () => {
    const s = await stage(Widget);
    await s.start([deployment("0.5")]);
    await s.create({ names: ["A"] });
    await s.settle();
    s.proxy.requests.length = 0;
    await s.client.patchStatus(Deployment, s.ref("web"), { replicas: 1, readyReplicas: 1 });
    await s.settle();
    expect(s.writes().map(({ resource }) => resource)).toEqual(["widgets/status"]);
  });

  test("prune deletes what this handler no longer applies, also under a former id, and nothing else", async () => {
    const s = await stage(Widget);
    const other = Widget.onCreate({ id: "other", owns: [ConfigMap] }, async ({ apply }) => {
      await apply(new ConfigMap({ metadata: { name: "others" } }));
    });
    await s.start([configMaps(), other]);
    await s.create({ names: ["kept", "dropped"] });
    await s.settle();
    await s.restart([configMaps({ id: "renamed", formerIds: ["maps"], prune: true }), other]);
    await s.patch({ spec: { names: ["kept"] } });
    await s.settle();
    const left = await s.client.list(ConfigMap, { namespace: s.namespace });
    expect(left.map(({ metadata }) => metadata.name)).toEqual(["kept", "others"]);
  });

  test("another controller's object is refused", async () => {
    const s = await stage(Widget);
    await s.start([configMaps()]);
    await s.create({ names: ["shared"], colour: "red" });
    await s.settle();
    await s.create({ names: ["shared"], colour: "blue" }, { name: "rival" });
    await expect.poll(() => s.logs.about('it is controlled by Widget "one"')).not.toEqual([]);
    expect((await s.get("shared", ConfigMap)).data.colour).toBe("red");
  });

  test.each([
    [{ metadata: { name: "x", namespace: "default" } }, "can only own objects in its own namespace"],
    [{ metadata: {} }, "it needs metadata.name"],
    [{ metadata: { name: "x" }, dta: {} }, "dta: "],
  ])("a child that cannot be applied fails with the reason: %j", async (child, reason) => {
    const s = await stage(Widget);
    await s.start([
      Widget.reconcile({ id: "bad", owns: [ConfigMap] }, ({ apply }) => apply(new ConfigMap(child))),
    ]);
    await s.create();
    await s.settle();
    expect(s.logs.about(reason)).toHaveLength(1);
    expect(s.writes()).toEqual([]);
  });
});
