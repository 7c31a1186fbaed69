import { Operator, readiness, TemporaryError } from "crdkit";
import {
  CronJob,
  DaemonSet,
  Deployment,
  Job,
  PersistentVolumeClaim,
  Pod,
  PodDisruptionBudget,
  ReplicaSet,
  ServiceAccount,
  StatefulSet,
} from "crdkit/k8s";
import {
  ControlPlaneUnavailableError,
  crashTest,
  startControlPlane,
  type ControlPlane,
} from "crdkit/testing";
import { afterAll, beforeAll, beforeEach, describe, expect, test, vi } from "vitest";
import { newNamespace } from "../../src/testing/new-namespace.js";
import { describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";
import { deployment, fate, job, replicated, statefulSet, template } from "./workload-fixtures.js";

const Widget = testKind("workloads.test");
let plane: ControlPlane;

const until = (check: () => Promise<unknown>) => vi.waitFor(check, { timeout: 60_000, interval: 50 });

/** Waits until `readiness` says this of the object. */
function becomes(kind: any, { name, namespace }: { name: string; namespace: string }, expected: string) {
  return until(async () => {
    const { state, message } = readiness((await plane.client.get(kind, { name, namespace }))!);
    expect(`${state}: ${message}`).toBe(expected);
  });
}

async function images(namespace: string) {
  return (await plane.client.list(Pod, { namespace })).map(({ spec }) => spec!.containers[0].image);
}

describeCluster("a control plane with workloads", () => {
  beforeAll(async () => {
    const pods = ({ metadata }) => metadata.labels?.[fate];
    plane = await startControlPlane({ crds: [Widget.crd], workloads: { pods } }).catch((error) => {
      // envtest's programs do not include the controllers.
      if (!(error instanceof ControlPlaneUnavailableError) || process.env.CI === "true") throw error;
      return undefined as never;
    });
  });
  beforeEach(({ skip }) => skip(!plane, "kube-controller-manager cannot be had"));
  afterAll(() => plane?.stop().catch(() => {}));

  describe.concurrent("workloads", () => {
    test("a Deployment becomes ready, rolls, and takes its Pods with it", async () => {
      const web = { name: "web", namespace: await newNamespace(plane.client, "test-") };
      for (const image of ["app:1", "app:2"]) {
        await plane.client.apply(deployment({ ...web, image }, { replicas: 2 }));
        await becomes(Deployment, web, "ready: 2 of 2 replicas are ready");
        await until(async () => expect(await images(web.namespace)).toEqual([image, image]));
      }
      const sets = await plane.client.list(ReplicaSet, { namespace: web.namespace });
      expect(sets.map((set) => readiness(set).state)).toEqual(["ready", "ready"]);
      await plane.client.delete(Deployment, web);
      await until(async () => expect(await images(web.namespace)).toEqual([]));
    });

    test("setPodState takes a StatefulSet through a rollout, one Pod at a time", async () => {
      const db = { name: "db", namespace: await newNamespace(plane.client, "test-"), fate: "pending" };
      const anyPod = { namespace: db.namespace, labels: { app: "db" } };
      const apply = (image: string, partition: number) =>
        plane.client.apply(
          statefulSet({ ...db, image }, { replicas: 2, updateStrategy: { rollingUpdate: { partition } } }),
        );
      await apply("app:1", 0);
      await plane.setPodState(anyPod, "ready");
      await becomes(StatefulSet, db, "progressing: 1 of 2 replicas are ready");
      await plane.setPodState(anyPod, "ready");
      await becomes(StatefulSet, db, "ready: 2 of 2 replicas are ready");

      await apply("app:2", 1);
      await plane.setPodState({ ...db, name: "db-1" }, "ready");
      await becomes(StatefulSet, db, "ready: 2 of 2 replicas are ready");
      expect(await images(db.namespace)).toEqual(["app:1", "app:2"]);
      await apply("app:2", 0);
      await plane.setPodState({ ...db, name: "db-0" }, "ready");
      await becomes(StatefulSet, db, "ready: 2 of 2 replicas are ready");
      expect(await images(db.namespace)).toEqual(["app:2", "app:2"]);
    });

    test("a long-running Pod that fails keeps crashing, can recover, and cannot succeed", async () => {
      const db = { name: "db", namespace: await newNamespace(plane.client, "test-") };
      const pod = { ...db, name: "db-0" };
      const initContainers = [
        { name: "init", image: "a" },
        { name: "sidecar", image: "a", restartPolicy: "Always" },
      ];
      await plane.client.create(statefulSet(db, { template: template(db, { initContainers }) }));
      await plane.setPodState(pod, "failed");
      await becomes(Pod, pod, "failed: container sidecar keeps crashing");
      await becomes(StatefulSet, db, "progressing: 0 of 1 replicas are ready");
      await expect(plane.setPodState(pod, "succeeded")).rejects.toThrow("restartPolicy is Always");
      await plane.setPodState(pod, "ready");
      await becomes(StatefulSet, db, "ready: 1 of 1 replicas are ready");
    });

    test("Jobs complete, or fail without their back-off, and their Pods go", async () => {
      const namespace = await newNamespace(plane.client, "test-");
      const [good, bad, slow] = ["good", "bad", "slow"].map((name) => ({ name, namespace }));
      await plane.client.create(job(good, { completions: 2 }));
      // The back-offs would add up to 70 s.
      await plane.client.create(job({ ...bad, fate: "failed" }, { backoffLimit: 3 }));
      await plane.client.create(job({ ...slow, fate: "ready" }, { podReplacementPolicy: "Failed" }));
      await becomes(Job, good, "ready: it is complete");
      await becomes(Job, bad, "failed: it has failed (BackoffLimitExceeded)");
      await becomes(Job, slow, "progressing: 0 of 1 completions are done");

      const labels = { "job-name": "slow" };
      await plane.client.delete(Pod, (await plane.client.list(Pod, { namespace, labels }))[0].metadata);
      await plane.setPodState({ namespace, labels }, "succeeded");
      await becomes(Job, slow, "ready: it is complete");
      for (const ref of [good, bad, slow]) await plane.client.delete(Job, ref);
      await until(async () => expect(await images(namespace)).toEqual([]));
    });

    test("a claim is protected while a Pod uses it", async () => {
      const data = { name: "data", namespace: await newNamespace(plane.client, "test-") };
      const spec = { accessModes: ["ReadWriteOnce" as const], resources: { requests: { storage: "1Gi" } } };
      await plane.client.create(PersistentVolumeClaim, { metadata: data, spec });
      await becomes(PersistentVolumeClaim, data, "progressing: it is not bound");
      await plane.client.patchStatus(PersistentVolumeClaim, data, { phase: "Bound" });
      await becomes(PersistentVolumeClaim, data, "ready: it is bound");
      const volumes = [{ name: "data", persistentVolumeClaim: { claimName: "data" } }];
      await plane.client.create(Pod, { ...template(data, { volumes }), metadata: data });
      await becomes(Pod, data, "ready: it is ready");
      await plane.client.delete(PersistentVolumeClaim, data);
      await becomes(PersistentVolumeClaim, data, "progressing: it is being deleted");
      await plane.client.delete(Pod, data);
      await until(async () => expect(await plane.client.get(PersistentVolumeClaim, data)).toBeUndefined());
    });

    test("DaemonSets, disruption budgets, CronJobs and ServiceAccounts have their controllers", async () => {
      const agent = { name: "agent", namespace: await newNamespace(plane.client, "test-") };
      const selector = { matchLabels: { app: "agent" } };
      await plane.client.create(DaemonSet, replicated(agent));
      await plane.client.create(PodDisruptionBudget, {
        metadata: agent,
        spec: { minAvailable: 1, selector },
      });
      const jobTemplate = { spec: job({ ...agent, name: "cron" }).spec! };
      await plane.client.create(CronJob, { metadata: agent, spec: { schedule: "0 0 1 1 *", jobTemplate } });
      // A run that was missed is made up for at once.
      await plane.client.patchStatus(CronJob, agent, { lastScheduleTime: "2020-01-01T00:00:00Z" });
      await becomes(DaemonSet, agent, "ready: 1 of 1 Pods are ready");
      await becomes(PodDisruptionBudget, agent, "ready: its allowed disruptions are computed");
      await until(async () => {
        expect((await plane.client.get(CronJob, agent))?.status?.lastSuccessfulTime).toBeDefined();
        expect(await plane.client.get(ServiceAccount, { ...agent, name: "default" })).toBeDefined();
      });
    });

    const create = ({ client, namespace }) =>
      client.create(Widget, { metadata: { name: "one", namespace }, spec: {} });
    /** The last step of each scenario checks how the one before it ended. */
    const statusIs =
      (status: object) =>
      async ({ client, namespace }) =>
        expect((await client.get(Widget, { name: "one", namespace })).status).toEqual(status);
    const crashTestOf = (handler: any, steps: any, more?: object) =>
      crashTest({
        kubeConfig: plane.kubeConfig,
        operator: () => new Operator({ name: "test.example.com", handlers: [handler] }),
        steps,
        ...more,
      });

    test("crashTest waits for a Job, and for the failing handler that it wakes", async () => {
      const migrate = Widget.reconcile({ id: "migrate", owns: [Job] }, async ({ object, apply }) => {
        const { state, message } = readiness(await apply(job(object.metadata)));
        if (state !== "ready") throw new TemporaryError(message, { delay: "1m" });
        return { a: "migrated" };
      });
      const { crashes } = await crashTestOf(migrate, { create, check: statusIs({ a: "migrated" }) });
      expect(crashes).toContainEqual(expect.stringContaining("widgets/status"));
    });

    test("crashTest compares Pods and revisions without their hashes", async () => {
      const reads = [Pod, ReplicaSet];
      const serve = Widget.reconcile(
        { id: "serve", owns: [Deployment], reads },
        async ({ object, apply }) => {
          const { name, namespace } = object.metadata;
          const { state } = readiness(await apply(deployment({ name, namespace, image: namespace })));
          return state === "ready" ? { a: "serving" } : undefined;
        },
      );
      const { crashes } = await crashTestOf(serve, { create, check: statusIs({ a: "serving" }) });
      expect(crashes).toContainEqual(expect.stringContaining("widgets/status"));
    });

    test("crashTest settles on a workload that is held up, and still finds a fault", async () => {
      let runs = 0;
      const serve = Widget.onCreate({ id: "serve", owns: [StatefulSet] }, async ({ object, apply }) => {
        await apply(statefulSet({ ...object.metadata, image: `app:${++runs}`, fate: "pending" }));
      });
      await expect(crashTestOf(serve, { create })).rejects.toThrow(
        /differs from the clean run's.\n {2}StatefulSet "one" spec.template.spec.containers/,
      );
    });
  });

  test("refuses what cannot be meant", async () => {
    await expect(plane.setPodState({}, "ready")).rejects.toThrow("name or labels");
    await expect(plane.setPodState({ name: "a" }, "Running" as never)).rejects.toThrow("not a Pod's state");
    await expect(startControlPlane({ workloads: { pod: 1 } as never })).rejects.toThrow('no option "pod"');
    await expect(startControlPlane({ workloads: { pods: "ready" as never } })).rejects.toThrow("a function");
  });

  test("reports a fault in `pods` from setPodState and stop", async () => {
    const odd = { name: "odd", namespace: "default", fate: "Running" };
    await plane.client.create(statefulSet(odd));
    await expect(plane.setPodState({ name: "odd-0" }, "ready")).rejects.toThrow("workloads.pods must return");
    await expect(plane.stop()).rejects.toThrow("workloads.pods must return");
  });
});
