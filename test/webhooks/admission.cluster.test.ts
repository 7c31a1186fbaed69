import { Operator, PermanentError } from "crdkit";
import { ConfigMap } from "crdkit/k8s";
import { afterAll, beforeAll, expect, test } from "vitest";
import { cluster, describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";
import { recordLogs } from "../support/logs.js";
import { started } from "./support.js";

const Widget = testKind("admission.webhooks.test");
const { client, kubeConfig } = cluster;
const name = "admission.webhooks.test";
const logs = recordLogs();
const seen: any[] = [];
let namespace: string;
let operator: Operator;

/** Each handler gets only the objects that are labelled with its id. */
const only = (id: string, more?: object) => ({ id, labels: { for: id }, ...more });
const create = (id: string, spec: object = {}, options?: object): Promise<any> =>
  client.create(
    Widget,
    { metadata: { generateName: `${id}-`, namespace, labels: { for: id } }, spec },
    options,
  );
const fail = () => {
  throw new Error("the database is down");
};

const handlers = [
  Widget.onValidate(
    only("record", { operations: ["CREATE", "UPDATE", "DELETE"] }),
    (call: any) => void seen.push(call),
  ),
  Widget.onValidate(only("paths"), ({ deny }: any) => {
    deny("spec.size", "must be even");
    deny("spec.names[1]", "is taken");
  }),
  Widget.onValidate(only("plain"), ({ deny }: any) => deny("not on Fridays")),
  Widget.onValidate(only("permanent"), () => Promise.reject(new PermanentError("never"))),
  Widget.onValidate(only("false"), () => false),
  Widget.onValidate(only("throws"), fail),
  Widget.onValidate(only("lenient", { failurePolicy: "Ignore" }), fail),
  Widget.onValidate(only("hangs", { timeout: "5s" }), () => new Promise(() => {})),
  Widget.onMutate(only("partial"), () => ({
    metadata: { annotations: { "example.com/a~b": undefined, "example.com/by": "webhook" } },
    spec: { colour: "red", ref: null },
  })),
  Widget.onMutate(only("whole"), ({ object }: any) => ({
    ...object,
    spec: { names: [...object.spec.names, "c"] },
  })),
  Widget.onMutate(only("in-place"), ({ object }: any) => void (object.spec.size *= 2)),
  Widget.onMutate(only("broken"), () => ({ spec: { size: "big", typo: 1 } })),
  Widget.onMutate(only("blameless"), () => ({ spec: { colour: "red" } })),
];

describeCluster("admission webhooks, called by the API server", () => {
  beforeAll(async () => {
    namespace = await cluster.newNamespace();
    await cluster.installCrds(Widget.crd);
    operator = new Operator({
      name,
      handlers,
      kubeConfig,
      logger: logs.logger,
      webhooks: { loopback: true },
    });
    await operator.start();
  });
  afterAll(() => operator.stop());

  test("a validator gets the object, the old one, the operation, the user and the dry-run flag", async () => {
    await create("record", { size: 0 }, { dryRun: true });
    const { metadata } = await create("record", { size: 1 });
    await client.patch(Widget, metadata, { spec: { size: 2 } });
    await client.delete(Widget, metadata);
    expect(
      seen.map(({ operation, object, old, dryRun }) => [operation, object.spec.size, old?.spec.size, dryRun]),
    ).toEqual([
      ["CREATE", 0, undefined, true],
      ["CREATE", 1, undefined, false],
      ["UPDATE", 2, 1, false],
      ["DELETE", 2, 2, false],
    ]);
    expect(seen[0].user).toMatchObject({
      username: "admin",
      groups: expect.arrayContaining(["system:masters"]),
    });
  });

  test("a denial with paths reaches the client as a 422 with a cause for each", async () => {
    await expect(create("paths")).rejects.toMatchObject({
      name: "InvalidError",
      causes: [
        { field: "spec.size", message: "must be even" },
        { field: "spec.names[1]", message: "is taken" },
      ],
    });
  });

  test("a denial without a path, or a PermanentError, is a 403", async () => {
    await expect(create("plain")).rejects.toThrow(/403.*not on Fridays/);
    await expect(create("permanent")).rejects.toThrow(/403.*never/);
  });

  test("a validator that returns false does not let the request through", async () => {
    await expect(create("false")).rejects.toThrow("call deny() to refuse a request");
  });

  test("a handler that throws fails its request, and is logged", async () => {
    await expect(create("throws")).rejects.toThrow(/500.*the database is down/);
    expect(logs.about('Widget.onValidate "throws" failed')).toMatchObject([{ level: "error", namespace }]);
  });

  test("with failurePolicy Ignore, a handler that throws lets the request through", async () => {
    await expect(create("lenient")).resolves.toMatchObject({ kind: "Widget" });
  });

  test("a handler that hangs is given up on before the API server gives up", async () => {
    await expect(create("hangs")).rejects.toThrow("it took more than 4500 ms");
  });

  test("a partial mutation is merged and stored", async () => {
    const { metadata } = await create("partial", { size: 1, ref: "gone" });
    const stored: any = await client.get(Widget, metadata);
    expect(stored.spec).toEqual({ size: 1, colour: "red" });
    expect(stored.metadata.annotations).toEqual({ "example.com/by": "webhook" });
  });

  test("a whole object replaces the one that was sent", async () => {
    expect((await create("whole", { size: 1, names: ["a", "b"] })).spec).toEqual({ names: ["a", "b", "c"] });
  });

  test("a change made in place is not lost", async () => {
    expect((await create("in-place", { size: 2 })).spec).toEqual({ size: 4 });
  });

  test("a mutation that breaks the schema is refused, with the handler and each path named", async () => {
    const { message } = await create("broken").catch((error) => error.status);
    expect(message).toMatch(/Widget.onMutate "broken" failed: its result breaks the schema/);
    expect(message).toContain("spec.size: ");
    expect(message).toContain("spec.typo: ");
  });

  test("a mutation is not blamed for the client's mistake", async () => {
    await expect(create("blameless", { size: "big" })).rejects.toMatchObject({
      code: 422,
      causes: [{ field: "spec.size" }],
    });
  });

  test("built-in kinds are judged too, in the namespaces that the globs match and no others", async () => {
    const [inside, excluded] = ["webhooks-glob-in", "webhooks-glob-out"];
    for (const name of [inside, excluded])
      await cluster.request("POST", "/api/v1/namespaces", { metadata: { name } });
    await started({
      name: "built-in.webhooks.test",
      kubeConfig,
      webhooks: { loopback: true },
      namespaces: ["webhooks-glob-*", "!*-out"],
      handlers: [ConfigMap.onMutate({ id: "stamp" }, () => ({ data: { stamped: "yes" } }))],
    });
    const dataIn = async (namespace: string) =>
      (await client.create(ConfigMap, { metadata: { name: "a", namespace } })).data;
    expect(await Promise.all([inside, excluded, namespace].map(dataIn))).toEqual([
      { stamped: "yes" },
      undefined,
      undefined,
    ]);
  });

  test("an operator on loopback leaves nothing registered when it stops", async () => {
    await operator.stop();
    await expect.poll(() => create("plain").catch(() => undefined)).toBeDefined();
  });
});
