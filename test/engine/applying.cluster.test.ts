import {
  ConfigMap,
  Deployment,
  Job,
  NetworkPolicy,
  RoleBinding,
  Secret,
  Service,
  StatefulSet,
} from "crdkit/k8s";
import { beforeAll, describe, expect, test } from "vitest";
import { cluster, describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";
import { stage } from "./stage.js";

const Widget = testKind("applying.test.example.com");
const labels = { app: "db" };
const selector = { matchLabels: labels };
const template = (container = {}, spec = {}) => ({
  metadata: { labels },
  spec: { containers: [{ name: "main", image: "db", ...container }], ...spec },
});
const deployment = (container = {}, spec = {}) => ({
  spec: { selector, template: template(container), ...spec },
});
const job = (image: string) => ({ spec: { template: template({ image }, { restartPolicy: "Never" }) } });
const statefulSet = (storage: string) => ({
  spec: {
    selector,
    serviceName: "db",
    template: template({ env: [{ name: "POD", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } }] }),
    volumeClaimTemplates: [
      {
        metadata: { name: "data" },
        spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage } } },
      },
    ],
  },
});

/** A handler that applies one of several versions of a child, as `spec.size` says, and then reports that size. */
async function scene(Kind: any, versions: object[], options: object = {}, childOptions?: object) {
  const s = await stage(Widget);
  const handler = (more?: object) =>
    Widget.reconcile(
      { id: "child", into: "count", owns: [Kind], ...options, ...more },
      async ({ object, apply }) => {
        await apply(new Kind({ metadata: { name: "child" }, ...versions[object.spec.size] }), childOptions);
        return object.spec.size;
      },
    );
  await s.start([handler()]);
  await s.create({ size: 0 });
  const child = () => s.get("child", Kind);
  const reached = async (size: number) => (await expect.poll(s.status).toEqual({ count: size }), child());
  const go = async (size: number) => (await s.patch({ spec: { size } }), reached(size));
  const logged = (text: string) => expect.poll(() => s.logs.about(text)).not.toEqual([]);
  return { ...s, handler, child, reached, go, logged };
}

describeCluster("applying", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  test("an atomic map that becomes empty is applied", async () => {
    const s = await scene(NetworkPolicy, [
      { spec: { podSelector: selector } },
      { spec: { podSelector: {} } },
    ]);
    await s.reached(0);
    expect((await s.go(1)).spec.podSelector).toEqual({});
  });

  test("a key that is dropped from stringData goes, through `apply` and through `client.apply`", async () => {
    const versions = [{ stringData: { a: "1", b: "2" } }, { stringData: { a: "1" } }];
    const s = await scene(Secret, versions);
    await s.reached(0);
    expect((await s.go(1)).data).toEqual({ a: btoa("1") });
    for (const version of versions) await s.client.apply(Secret, { metadata: s.ref("direct"), ...version });
    expect((await s.get("direct", Secret)).data).toEqual({ a: btoa("1") });
  });

  test.each([
    ["StatefulSet", StatefulSet, statefulSet("1Gi")],
    ["Secret", Secret, { stringData: { a: "1" } }],
    ["NetworkPolicy", NetworkPolicy, { spec: { podSelector: {}, ingress: [{ ports: [{ port: 5432 }] }] } }],
    [
      "RoleBinding",
      RoleBinding,
      { roleRef: { kind: "Role", name: "reader" }, subjects: [{ kind: "ServiceAccount", name: "db" }] },
    ],
  ])("a %s that the server has defaulted is not sent again after a restart", async (_, Kind, child) => {
    const s = await scene(Kind, [child]);
    await s.reached(0);
    await s.restart([s.handler()]);
    await s.settle();
    expect(s.writes()).toEqual([]);
  });

  const http = { name: "http", port: 80 };
  const probe = (handler: object) => deployment({ livenessProbe: handler });
  const container = ({ spec }: any) => spec.template.spec.containers[0];
  test.each([
    [
      "the number of a Service's named port",
      Service,
      { spec: { ports: [http] } },
      { spec: { ports: [{ ...http, port: 81 }] } },
      ({ spec }) => spec.ports.map(({ port }) => port),
      [80],
    ],
    [
      "the number of a container's named port",
      Deployment,
      deployment({ ports: [{ name: "http", containerPort: 80 }] }),
      deployment({ ports: [{ name: "http", containerPort: 81 }] }),
      (live) => container(live).ports.map(({ containerPort }) => containerPort),
      [80],
    ],
    [
      "a probe's handler",
      Deployment,
      probe({ tcpSocket: { port: 80 } }),
      probe({ exec: { command: ["true"] } }),
      (live) => container(live).livenessProbe.exec,
      undefined,
    ],
    [
      "a variable's source",
      Deployment,
      deployment({ env: [{ name: "A", value: "a" }] }),
      deployment({ env: [{ name: "A", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } }] }),
      (live) => container(live).env,
      [{ name: "A", value: "a" }],
    ],
  ])("someone's edit of %s is undone", async (_, Kind, child, edit, part: any, expected) => {
    const s = await scene(Kind, [child]);
    await s.reached(0);
    await s.client.patch(Kind, s.ref("child"), edit);
    await expect.poll(async () => part(await s.child())).toEqual(expected);
    await s.settle();
    expect([part(await s.child()), s.logs.about("failed")]).toEqual([expected, []]);
  });

  test("a port that was put right can still be dropped later", async () => {
    const metrics = { name: "metrics", port: 9090 };
    const s = await scene(Service, [{ spec: { ports: [http, metrics] } }, { spec: { ports: [metrics] } }]);
    await s.reached(0);
    await s.client.patch(Service, s.ref("child"), { spec: { ports: [{ ...http, port: 81 }, metrics] } });
    await expect.poll(s.child).toMatchObject({ spec: { ports: [http, metrics] } });
    await s.settle();
    expect((await s.go(1)).spec.ports).toMatchObject([metrics]);
  });

  test("a strategy goes from unset to Recreate, and back", async () => {
    const s = await scene(Deployment, [deployment(), deployment({}, { strategy: { type: "Recreate" } })]);
    const { uid } = (await s.reached(0)).metadata;
    expect((await s.go(1)).spec.strategy).toEqual({ type: "Recreate" });
    expect(await s.go(0)).toMatchObject({ metadata: { uid }, spec: { strategy: { type: "RollingUpdate" } } });
  });

  test("two variables of one name are refused with their path, and nothing is sent", async () => {
    const s = await scene(Deployment, [deployment({ env: [{ name: "A" }, { name: "A" }] })]);
    await s.logged("spec.template.spec.containers[0].env[1]: has the same name as item 0");
    expect(s.writes()).toEqual([]);
  });

  test("a quantity that the server cannot read is named in its refusal", async () => {
    const s = await scene(Deployment, [deployment({ resources: { limits: { memory: "1GB" } } })]);
    await s.logged(
      "The likely cause: spec.template.spec.containers[0].resources.limits.memory: must be a quantity",
    );
  });

  test("what a former id applied during a rollback goes after the next upgrade", async () => {
    const s = await scene(ConfigMap, [{ data: { now: "1" } }, { data: { then: "1" } }], {
      id: "new",
      formerIds: ["old"],
    });
    await s.reached(0);
    await s.restart([s.handler({ id: "old", formerIds: [] })]);
    await s.go(1);
    await s.stop();
    await s.patch({ spec: { size: 0 } });
    await s.start([s.handler()]);
    expect((await s.reached(0)).data).toEqual({ now: "1" });
  });

  describe("an immutable field", () => {
    const immutable = (value: string) => ({ immutable: true, data: { value } });

    test("is named in the failure, and so is `recreate`", async () => {
      const s = await scene(Job, [job("a"), job("b")]);
      await s.reached(0);
      await s.patch({ spec: { size: 1 } });
      await s.logged("add Job to this handler's `recreate`");
      expect(s.logs.about("`recreate`")[0]!.error).toContain("spec.template");
    });

    test("of a Job is changed by a new Job, once the running one has finished", async () => {
      const s = await scene(Job, [job("a"), job("b")], { recreate: [Job] });
      const { uid } = (await s.reached(0)).metadata;
      await s.patch({ spec: { size: 1 } });
      await s.logged("waiting for Job child to finish");
      expect((await s.child()).metadata.uid).toBe(uid);
      const conditions = ["FailureTarget", "Failed"].map((type) => ({ type, status: "True" }));
      await s.client.patchStatus(Job, s.ref("child"), {
        startTime: "2030-01-01T00:00:00Z",
        conditions,
      } as never);
      expect(container(await s.reached(1)).image).toBe("b");
      expect(s.logs.about("failed")).toEqual([]);
    });

    test("of a StatefulSet orphans its Pods, and the handler waits until it is gone", async () => {
      const s = await scene(StatefulSet, [statefulSet("1Gi"), statefulSet("2Gi")], {
        recreate: [StatefulSet],
      });
      await s.reached(0);
      await s.patch({ spec: { size: 1 } });
      await s.logged("waiting for StatefulSet child to go");
      expect((await s.child()).metadata.finalizers).toEqual(["orphan"]);
      await s.client.patch(StatefulSet, s.ref("child"), { metadata: { finalizers: null } });
      expect((await s.reached(1)).spec.volumeClaimTemplates[0].spec.resources.requests.storage).toBe("2Gi");
    });

    test.each([
      [
        "the replacement is invalid",
        { immutable: true, data: { "no spaces": "x" } },
        undefined,
        "422 Invalid",
      ],
      ["the child is kept", immutable("b"), { keep: true }, "It is kept"],
    ])("deletes nothing if %s", async (_, next, childOptions, message) => {
      const s = await scene(ConfigMap, [immutable("a"), next], { recreate: [ConfigMap] }, childOptions);
      const { uid } = (await s.reached(0)).metadata;
      await s.patch({ spec: { size: 1 } });
      await s.logged(message);
      expect((await s.child()).metadata.uid).toBe(uid);
    });

    test("deletes no StatefulSet whose Pods its successor could not take over", async () => {
      const { spec } = statefulSet("1Gi");
      const labels = { app: "other" };
      const moved = {
        spec: {
          ...spec,
          selector: { matchLabels: labels },
          template: { ...spec.template, metadata: { labels } },
        },
      };
      const s = await scene(StatefulSet, [{ spec }, moved], { recreate: [StatefulSet] });
      await s.reached(0);
      await s.patch({ spec: { size: 1 } });
      await s.logged("Its Pods would not match the new selector");
      expect(s.proxy.find({ verb: "delete" })).toEqual([]);
    });

    test("is not what an admission policy's denial means", async () => {
      const s = await scene(ConfigMap, [{ data: { value: "a" } }, { data: { value: "b" } }], {
        recreate: [ConfigMap],
      });
      await s.reached(0);
      const path = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolic";
      const metadata = { name: s.namespace };
      const namespaceSelector = { matchLabels: { "kubernetes.io/metadata.name": s.namespace } };
      const resourceRules = [
        { apiGroups: [""], apiVersions: ["v1"], operations: ["UPDATE"], resources: ["configmaps"] },
      ];
      const validations = [{ expression: "false", message: "change freeze" }];
      await cluster.request("POST", `${path}ies`, {
        metadata,
        spec: { matchConstraints: { namespaceSelector, resourceRules }, validations },
      });
      await cluster.request("POST", `${path}ybindings`, {
        metadata,
        spec: { policyName: s.namespace, validationActions: ["Deny"] },
      });
      const probe = () =>
        s.client.patch(ConfigMap, s.ref("child"), { data: { value: "c" } }, { dryRun: true }).catch(String);
      await expect.poll(probe).toContain("422");
      await s.patch({ spec: { size: 1 } });
      await s.logged("422 Invalid");
      expect(s.proxy.find({ verb: "delete" })).toEqual([]);
    });

    test("deletes nothing for a version of the parent that has been taken back", async () => {
      const s = await scene(ConfigMap, [immutable("a"), immutable("b")], { recreate: [ConfigMap] });
      const { uid } = (await s.reached(0)).metadata;
      const dryRun = s.proxy.inject({ on: { resource: "configmaps", verb: "create" }, hold: "reply" });
      await s.patch({ spec: { size: 1 } });
      await dryRun.hit;
      s.proxy.watches({ resource: "widgets" }).hold();
      await s.patch({ spec: { size: 0 } });
      dryRun.release();
      await s.settle();
      expect((await s.child()).metadata.uid).toBe(uid);
    });
  });
});
