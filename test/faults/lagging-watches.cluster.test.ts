import { Operator, TemporaryError } from "crdkit";
import { ConfigMap, Secret } from "crdkit/k8s";
import { crashTest, type CrashTestOptions } from "crdkit/testing";
import { beforeAll, expect, test, vi } from "vitest";
import { cluster, describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";

const Widget = testKind("lag.crash.test");

const settings = (name: string, { client, namespace }) =>
  client.create(ConfigMap, { metadata: { name, namespace }, data: { colour: "blue" } });

async function create(run) {
  await settings("first", run);
  await run.client.create(Widget, {
    metadata: { name: "one", namespace: run.namespace },
    spec: { ref: "first" },
  });
}

async function switchSettings(run) {
  await settings("second", run);
  await run.client.patch(Widget, { name: "one", namespace: run.namespace }, { spec: { ref: "second" } });
}

/** Gives the watch a moment, so that the runs without a lag never miss the ConfigMap by chance. */
function colourOf({ object, get }): Promise<string | undefined> {
  const read = () => get(ConfigMap, { name: object.spec.ref })?.data.colour;
  return vi.waitUntil(read, { timeout: 500, interval: 10 }).catch(() => undefined);
}

/** Keeps a Secret, and leaves it to `whenMissing` what to do without the ConfigMap. */
function secretKeeper(whenMissing: (context: any) => unknown) {
  return Widget.reconcile(
    { id: "secret", reads: [ConfigMap], owns: [Secret], prune: true },
    async (context) => {
      const colour = await colourOf(context);
      if (colour === undefined) return void (await whenMissing(context));
      await context.apply(new Secret({ metadata: { name: "one" }, data: { colour: btoa(colour) } }));
    },
  );
}

function lagTestOf(
  handlers: () => any[],
  steps: CrashTestOptions["steps"],
  more?: Partial<CrashTestOptions>,
) {
  const operator = () => new Operator({ name: "test.example.com", handlers: handlers() });
  return crashTest({ kubeConfig: cluster.kubeConfig, operator, steps, laggingWatches: true, ...more });
}

describeCluster("crashTest with lagging watches", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  test("catches a handler that takes a miss for the truth, which crashes alone do not", async () => {
    const paint = Widget.onCreate(
      { into: "a", reads: [ConfigMap] },
      async (context) => (await colourOf(context)) ?? "grey",
    );
    expect(await lagTestOf(() => [paint], { create }, { laggingWatches: false })).not.toHaveProperty("lags");
    await expect(lagTestOf(() => [paint], { create })).rejects.toThrow(
      'With the watch of configmaps lagging in step "create", step "create" went wrong: ' +
        "the result differs from the clean run's.\n" +
        '  Widget "one" status.a: expected "blue", found "grey"\n',
    );
  });

  test("catches a child that is deleted and made again, although it ends up the same", async () => {
    const hasty = secretKeeper(({ client, object }) =>
      client.delete(Secret, { name: "one", namespace: object.metadata.namespace }),
    );
    await expect(lagTestOf(() => [hasty], { create, switch: switchSettings })).rejects.toThrow(
      'With the watch of configmaps lagging in step "switch", step "switch" went wrong: ' +
        "the result differs from the clean run's.\n" +
        '  Secret "one" was deleted and made again, but the clean run kept it\n',
    );
  });

  test("passes a handler that leaves it to `prune`, which reads again what the run has missed", async () => {
    const { lags } = await lagTestOf(() => [secretKeeper(() => {})], { create, switch: switchSettings });
    expect(lags).toContain('the watch of configmaps lagging in step "switch"');
  });

  test("catches a handler that keeps in memory what it has to put right after a lag", async () => {
    const paint = Widget.reconcile({ into: "a", reads: [ConfigMap] }, async (context) => {
      const { object, memo } = context;
      if (object.status?.a && !memo.has("guessed")) return object.status.a;
      return (await colourOf(context)) ?? (memo.set("guessed", true), "grey");
    });
    await expect(lagTestOf(() => [paint], { create })).rejects.toThrow(
      /^With the watch of configmaps lagging in step "create", and a restart before it caught up, .*\n.*found "grey"/,
    );
  });

  test("passes a handler that waits for what it misses, with a step that waits for it and one that replaces its child", async () => {
    const patient = secretKeeper(() => {
      throw new TemporaryError("its ConfigMap is missing", { delay: 200 });
    });
    const { lags } = await lagTestOf(() => [patient], {
      async create(run) {
        await create(run);
        await expect
          .poll(() => run.client.get(Secret, { name: "one", namespace: run.namespace }))
          .toBeDefined();
      },
      "delete the child": ({ client, namespace }) => client.delete(Secret, { name: "one", namespace }),
    });
    const tried = [
      'the watch of configmaps lagging in step "create"',
      'the watch of secrets lagging in step "create"',
      'the watch of widgets lagging in step "create"',
      'the watch of secrets lagging in step "delete the child"',
    ];
    expect(lags).toEqual(tried.flatMap((lag) => [lag, `${lag}, and a restart before it caught up`]));
  });

  test("passes an orphan deletion, whose child is not adopted again while the parent's watch lags", async () => {
    const keeper = Widget.reconcile({ id: "secret", owns: [Secret] }, async ({ apply }) => {
      await apply(new Secret({ metadata: { name: "one" } }));
    });
    const { lags } = await lagTestOf(() => [keeper], {
      create: ({ client, namespace }) =>
        client.create(Widget, { metadata: { name: "one", namespace }, spec: {} }),
      async orphan({ client, namespace }) {
        await client.delete(Widget, { name: "one", namespace }, { propagation: "Orphan" });
        // As the garbage collector would, which this cluster does not run.
        await client.patch(Secret, { name: "one", namespace }, { metadata: { ownerReferences: [] } });
      },
    });
    expect(lags).toContain('the watch of widgets lagging in step "orphan"');
  });
});
