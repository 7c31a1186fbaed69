import { Job, Secret, Service, StatefulSet } from "crdkit/k8s";
import { beforeAll, expect, test } from "vitest";
import { postgresOperator } from "../../examples/postgres/operator.js";
import { PostgresCluster } from "../../generated/postgres.example.com/v1/PostgresCluster.js";
import { Random } from "../conformance/random.js";
import { exampleFile } from "../examples/postgres/stage.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { recordLogs } from "../support/logs.js";
import { expectPlanToHold, planOf } from "./agreement.js";

const { client, kubeConfig } = cluster;

async function setUp() {
  const namespace = await cluster.newNamespace();
  const ref = { name: "shop", namespace };
  const { logger } = recordLogs();
  const make = () => postgresOperator({ kubeConfig, namespaces: [namespace], coordination: "none", logger });
  await client.create(PostgresCluster, { metadata: ref, spec: {} });
  return {
    ref,
    make,
    holds: () => expectPlanToHold(make, namespace),
    edit: (spec: object) => client.patch(PostgresCluster, ref, { spec }),
    /** Plays the controllers that this control plane lacks. */
    async workloadsFinish() {
      const observedGeneration = (await client.get(StatefulSet, ref))!.metadata.generation!;
      const counts = {
        replicas: 1,
        readyReplicas: 1,
        availableReplicas: 1,
        currentReplicas: 1,
        updatedReplicas: 1,
      };
      await client.patchStatus(StatefulSet, ref, { observedGeneration, ...counts });
      const now = new Date().toISOString().replace(/\.\d+/, "");
      for (const { metadata, status } of await client.list(Job, { namespace })) {
        // Kubernetes 1.30 refuses the first of these on a Job without a success policy; later ones demand it.
        const types = cluster.version.startsWith("1.30") ? ["Complete"] : ["SuccessCriteriaMet", "Complete"];
        const conditions = types.map((type) => ({ type, status: "True" }));
        if (!status?.succeeded)
          await client.patchStatus(Job, metadata, {
            succeeded: 1,
            startTime: now,
            completionTime: now,
            conditions,
          });
      }
    },
  };
}

describeCluster("plan on the PostgreSQL example", () => {
  beforeAll(() => cluster.installCrds(exampleFile("crds")));

  test("a changed image shows as just that, up to the first wait, and nothing shows once it has converged", async () => {
    const s = await setUp();
    const first = await s.holds();
    const secret = first.changes.find(({ kind }) => kind === "Secret")!;
    expect(secret.diff).toContainEqual({ op: "add", path: "data.PGPASSWORD", new: "(sensitive)" });
    await s.workloadsFinish();
    await s.holds();
    expect(await planOf(s.make())).toEqual({ changes: [], incomplete: [], objects: 1 });

    await s.edit({ image: "postgres:19" });
    const { changes, incomplete } = await s.holds();
    const path = "spec.template.spec.containers[0].image";
    expect(changes).toMatchObject([
      { action: "status", kind: "PostgresCluster", handler: "Ready" },
      {
        action: "update",
        kind: "StatefulSet",
        handler: "server",
        diff: [{ path, old: "postgres:18", new: "postgres:19" }],
      },
    ]);
    expect(incomplete).toMatchObject([
      { handler: "server", reason: expect.stringContaining("waiting for StatefulSet shop") },
    ]);
  });

  test.for((process.env.PLAN_SEEDS ?? "1").split(","))(
    "plans hold through random edits, seed %s",
    async (seed) => {
      const s = await setUp();
      const random = new Random(seed);
      const edits = [
        () => s.edit({ image: `postgres:${random.below(100)}` }),
        () => s.edit({ migration: { image: `migrate:${random.below(100)}`, command: ["migrate"] } }),
        () => s.edit({ migration: { image: "migrate:1", command: [`step${random.below(100)}`] } }),
        () => s.edit({ migration: null }),
        () => s.edit({ backup: random.chance(0.5) ? { keep: 3 } : null }),
        () => client.delete(random.pick([Service, Secret]), s.ref),
        () => client.patch(StatefulSet, s.ref, { spec: { replicas: 3 } }),
      ];
      await s.holds();
      for (let round = 0; round < 8; round++) {
        await random.pick(edits)();
        if (random.chance(0.8)) await s.workloadsFinish();
        await s.holds();
      }
    },
  );
});
