import { Operator } from "crdkit";
import { Resource } from "crdkit/generated-v1";
import { Deployment, Pod } from "crdkit/k8s";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { cluster, describeCluster } from "../support/cluster.js";
import { integer, object, testKind, text } from "../support/kinds.js";
import { recordLogs } from "../support/logs.js";

const name = "subresources.webhooks.test";
const Unscaled = testKind(name, { spec: object({ pool: object({ size: integer }), colour: text }) });
const scale = { specReplicasPath: ".spec.pool.size", statusReplicasPath: ".status.count" };
const { crd } = Unscaled;
crd.spec.versions[0].subresources.scale = scale;
const Widget: any = Resource({ ...Unscaled["~descriptor"], replicaPaths: Object.values(scale) });

const { client, kubeConfig } = cluster;
const seen: any[] = [];
let namespace: string;
let operator: Operator;

/** Each handler gets only the objects that are labelled with its id. */
const only = (id: string, ...subresources: string[]) => ({ id, labels: { for: id }, subresources });
const metadata = (id: string) => ({ generateName: `${id}-`, namespace, labels: { for: id } });
const create = async (id: string, spec: object = { pool: { size: 2 }, colour: "red" }) =>
  ((await client.create(Widget, { metadata: metadata(id), spec })) as any).metadata;
const specOf = async (ref: any) => ((await client.get(Widget, ref)) as any).spec;
const podSpec = { containers: [{ name: "a", image: "a" }] };

const handlers = [
  Widget.onValidate(only("limits", "scale"), (call: any) => {
    seen.push(call);
    if (call.object.spec.pool?.size > 10) call.deny("spec.pool.size", "must be at most 10");
  }),
  Widget.onValidate(only("unguarded"), (call: any) => void seen.push(call)),
  Widget.onValidate(only("status", "status"), ({ object, subresource, deny }: any) => {
    if (object.status?.a === "forged") deny(`not through ${subresource}`);
  }),
  Widget.onMutate(only("clamp", "scale"), ({ object, subresource }: any) => ({
    spec: { pool: { size: Math.min(object.spec.pool.size, 5) }, colour: subresource },
  })),
  Deployment.onValidate(only("built-in", "scale"), ({ object, deny }) => {
    if (object.spec?.replicas === 0) deny(`${object.spec.template.spec?.containers[0]?.name} must run`);
  }),
  Pod.onValidate(only("debug", "ephemeralcontainers"), ({ object, deny }) => {
    if (object.spec?.ephemeralContainers) deny("no debugging");
  }),
];

describeCluster("admission webhooks on subresources, with the rights that are derived for them", () => {
  beforeAll(async () => {
    namespace = await cluster.newNamespace();
    await cluster.installCrds(crd);
    const options = { name, handlers, namespaces: [namespace], webhooks: { loopback: { kubeConfig } } };
    const account = await cluster.kubeConfigForOperator(new Operator(options), namespace);
    operator = new Operator({ ...options, kubeConfig: account, logger: recordLogs().logger });
    await operator.start();
  });
  afterAll(() => operator.stop());
  beforeEach(() => void (seen.length = 0));

  test("a limit holds for /scale, and the object can still be edited", async () => {
    const ref = await create("limits");
    await expect(client.scale(Widget, ref, 11)).rejects.toMatchObject({
      code: 422,
      status: { details: { kind: "Widget", causes: [{ field: "spec.pool.size" }] } },
    });
    await client.scale(Widget, ref, 10);
    await client.patch(Widget, ref, { metadata: { labels: { tier: "gold" } } });
    expect(await specOf(ref)).toEqual({ pool: { size: 10 }, colour: "red" });
  });

  test.each([7, 0])("the validator sees the whole object with %i replicas, and the old one", async (size) => {
    const ref = await create("limits");
    await client.scale(Widget, ref, size, { dryRun: true });
    expect(seen).toMatchObject([
      { operation: "CREATE", subresource: undefined },
      {
        operation: "UPDATE",
        subresource: "scale",
        dryRun: true,
        object: { kind: "Widget", metadata: ref, spec: { pool: { size }, colour: "red" } },
        old: { kind: "Widget", metadata: ref, spec: { pool: { size: 2 }, colour: "red" } },
      },
    ]);
  });

  test("no handler sees a write to /scale without asking for it, or for an object without its labels", async () => {
    const ref = await create("unguarded");
    await client.scale(Widget, ref, 11);
    expect(seen).toMatchObject([{ operation: "CREATE" }]);
    expect((await specOf(ref)).pool).toEqual({ size: 11 });
  });

  test("a mutation of /scale changes the count, and nothing else", async () => {
    const ref = await create("clamp");
    await client.scale(Widget, ref, 50);
    expect(await specOf(ref)).toEqual({ pool: { size: 5 }, colour: "red" });
    await client.scale(Widget, ref, 0);
    expect((await specOf(ref)).pool).toEqual({ size: 0 });
  });

  test("a write to /status is judged", async () => {
    const ref = await create("status");
    const path = `/apis/${name}/v1/namespaces/${namespace}/widgets/${ref.name}/status`;
    await cluster.request("PATCH", path, { status: { a: "true" } });
    await expect(cluster.request("PATCH", path, { status: { a: "forged" } })).rejects.toThrow(
      "not through status",
    );
  });

  test("a built-in kind's /scale is guarded", async () => {
    const labels = { app: "a" };
    const spec = { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: podSpec } };
    const deployment = await client.create(Deployment, { metadata: metadata("built-in"), spec });
    await client.scale(Deployment, deployment.metadata, 3);
    await expect(client.scale(Deployment, deployment.metadata, 0)).rejects.toThrow("a must run");
  });

  test("so are a Pod's ephemeral containers", async () => {
    const pod = await client.create(Pod, { metadata: metadata("debug"), spec: podSpec });
    const path = `/api/v1/namespaces/${namespace}/pods/${pod.metadata.name}/ephemeralcontainers`;
    const spec = { ephemeralContainers: [{ name: "debug", image: "a" }] };
    await expect(cluster.request("PATCH", path, { spec })).rejects.toThrow("no debugging");
  });
});
