import { expect, test } from "vitest";
import { cluster, describeCluster } from "../support/cluster.js";
import { integer, object, testKind, text } from "../support/kinds.js";
import { rawObject } from "../support/raw.js";
import { started } from "./support.js";

const name = "integers.webhooks.test";
const Widget = testKind(name, { spec: object({ ids: { type: "array", items: integer }, note: text }) });

describeCluster("integers beyond 2^53 in admission webhooks", () => {
  test("a mutation keeps their digits, and a validator can tell neighbours apart", async () => {
    await cluster.installCrds(Widget.crd);
    const handlers = [
      Widget.onMutate({ id: "add", operations: ["CREATE"] }, ({ object }: any) => ({
        spec: { ids: [1, ...object.spec.ids.reverse()], note: object.spec.note.trim() },
      })),
      Widget.onValidate({ id: "fixed", operations: ["UPDATE"] }, ({ object, old, deny }: any) => {
        if (object.spec.ids[1] !== old.spec.ids[1]) deny("the id is fixed");
      }),
    ];
    await started({ name, handlers, kubeConfig: cluster.kubeConfig, webhooks: { loopback: true } });
    const path = `/apis/${name}/v1/namespaces/${await cluster.newNamespace()}/widgets/a`;
    const [a, b, note] = [2n ** 60n + 1n, 2n ** 60n + 2n, '":1152921504606846977'];
    const spec = { ids: [a, b], note: ` ${note}` };
    await rawObject(path).create({
      apiVersion: Widget.apiVersion,
      kind: "Widget",
      metadata: { name: "a" },
      spec,
    });
    expect((await rawObject(path).get()).spec).toEqual({ ids: [1, b, a], note });

    const swap = { method: "PATCH", path, body: { spec: { ids: [1, a, b] } }, exact: "body" } as const;
    await expect(cluster.client.request(swap)).rejects.toThrow("the id is fixed");
  });
});
