import { expect, test } from "vitest";
import { cluster, describeCluster } from "../support/cluster.js";
import { rawObject } from "../support/raw.js";
import { started, versionedKind } from "./support.js";

const { client, kubeConfig } = cluster;
let count = 0;

async function setUp(handlersOf = (kind: any) => kind.conversions) {
  const name = `conversion-${++count}.webhooks.test`;
  const kind = versionedKind(name);
  await cluster.installCrds(kind.crd);
  const metadata = { name: "a", namespace: await cluster.newNamespace(), annotations: { kept: "yes" } };
  const start = () => started({ name, handlers: handlersOf(kind), kubeConfig, webhooks: { loopback: true } });
  return { ...kind, metadata, start };
}

describeCluster("conversion webhooks, called by the API server", () => {
  test("an object is converted through as many versions as it takes, singly and in lists", async () => {
    const { Alpha, Box, metadata, start } = await setUp();
    await start();
    await client.create(Alpha, { metadata, spec: { width: 3 } });
    expect(await client.get(Box, metadata)).toMatchObject({ metadata, spec: { size: { across: 3 } } });
    expect(await client.list(Alpha)).toMatchObject([{ metadata, spec: { width: 3 } }]);
  });

  test("an integer beyond 2^53 keeps its digits, and handlers see a number", async () => {
    const types = new Set<string>();
    const { Alpha, Box, metadata, start } = await setUp(({ Alpha, Beta, conversions }) => [
      Alpha.onConvert({ to: Beta }, ({ object: { spec } }: any) => {
        types.add(typeof spec.width);
        return { spec: { breadth: spec.width } };
      }),
      ...conversions.slice(1),
    ]);
    await start();
    const boxes = ({ apiVersion }: any) => `/apis/${apiVersion}/namespaces/${metadata.namespace}/boxes`;
    const widths = [
      2n ** 53n + 1n,
      2n ** 53n,
      2n ** 63n - 1n,
      2n ** 63n - 2n,
      -(2n ** 63n),
      -(2n ** 53n) - 1n,
    ];
    for (const [name, width] of widths.entries()) {
      const object = {
        apiVersion: Alpha.apiVersion,
        kind: "Box",
        metadata: { name: `${name}` },
        spec: { width },
      };
      await rawObject(`${boxes(Alpha)}/${name}`).create(object);
    }
    const specs = async (kind: any) =>
      (await rawObject(boxes(kind)).get()).items.map(({ spec }: any) => spec);
    expect(await specs(Box)).toEqual(widths.map((across) => ({ size: { across } })));
    expect(await specs(Alpha)).toEqual(widths.map((width) => ({ width })));
    expect([...types]).toEqual(["number"]);
  });

  test("managers can apply in different versions, though the server then converts fragments", async () => {
    const { Alpha, Box, metadata, start } = await setUp();
    await start();
    await client.apply(Alpha, { metadata, spec: { width: 3 } }, { fieldManager: "old" });
    await client.apply(Box, { metadata: { ...metadata, labels: { a: "b" } } }, { fieldManager: "new" });
    const applied = await client.apply(Alpha, { metadata, spec: { width: 4 } }, { fieldManager: "old" });
    expect(applied).toMatchObject({ metadata: { labels: { a: "b" } }, spec: { width: 4 } });
  });

  test("a validator of one version judges writes in the others", async () => {
    const { Alpha, metadata, start } = await setUp(({ Box, conversions }) => [
      ...conversions,
      Box.onValidate({ id: "small" }, ({ object, deny }: any) =>
        deny(`${object.spec.size.across} is too wide`),
      ),
    ]);
    await start();
    await expect(client.create(Alpha, { metadata, spec: { width: 9 } })).rejects.toThrow("9 is too wide");
  });

  test("an operator starts although filling its cache needs its own conversions", async () => {
    const { Alpha, Box, metadata, start } = await setUp(({ Alpha, conversions }) => [
      ...conversions,
      Alpha.reconcile({ id: "look" }, ({ object }: any) => void widths.push(object.spec.width)),
    ]);
    const widths: number[] = [];
    await client.create(Box, { metadata, spec: { size: { across: 5 } } });
    await start();
    await expect.poll(() => widths).toContain(5);
    expect(await client.get(Alpha, metadata)).toMatchObject({ spec: { width: 5 } });
  });

  test("a served version that no handler leads to is reported at start", async () => {
    const { logs } = await (await setUp(({ conversions }) => conversions.slice(2))).start();
    await expect
      .poll(() => logs.about("cannot be converted"))
      .toMatchObject([
        { level: "error", msg: expect.stringMatching(/from v1 to v1alpha1.*from v1alpha1 to v1\b/) },
      ]);
  });
});
