import { ConfigMap, Secret } from "crdkit/k8s";
import { beforeAll, expect, test } from "vitest";
import released from "../core/fixtures/state-v1-inputs.json";
import { cluster, describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";
import { stage, stateKey } from "./stage.js";

const Widget = testKind("inputs.test.example.com");
const passwordOf = ({ get }: any, name = "password") => atob(get(Secret, { name }).data.value);

/** An account whose password can be set, and never read back. */
async function account(actions: object = {}, options: object = {}) {
  const s = await stage(Widget);
  const calls: string[] = [];
  const handler = Widget.external(
    {
      id: "role",
      reads: [Secret, ConfigMap],
      observe: () => (calls.length > 0 && calls.at(-1) !== "delete") || null,
      ...options,
    },
    {
      create: (context) => calls.push(`create ${passwordOf(context)}`),
      upToDate: ({ changed }) => !changed,
      update: (context) => calls.push(`update ${passwordOf(context)}`),
      delete: () => calls.push("delete"),
      ...actions,
    },
  );
  await s.client.create(Secret, { metadata: s.ref("password"), stringData: { value: "one" } });
  await s.start([handler]);
  await s.create({ size: 1 });
  await s.settle();
  const rotate = (value: string) => s.client.patch(Secret, s.ref("password"), { stringData: { value } });
  const restart = () => s.restart([handler]).then(s.settle);
  return { s, calls, rotate, restart };
}

describeCluster("external", () => {
  beforeAll(() => cluster.installCrds(Widget.crd));

  test("`changed` follows `field` and what only an action read, restarts included", async () => {
    const { s, calls, rotate, restart } = await account();
    await restart();
    expect([calls, s.writes()]).toEqual([["create one"], []]);
    await rotate("two");
    await s.settle();
    await s.patch({ spec: { size: 2 } });
    await s.settle();
    await s.stop();
    await rotate("three");
    await restart();
    expect(calls).toEqual(["create one", "update two", "update two", "update three"]);
  });

  test("of a Secret, `changed` stores uid and version only, and without a record it is true", async () => {
    const { s, calls, restart } = await account();
    const { uid, resourceVersion } = (await s.get("password", Secret)).metadata;
    const { handlers } = JSON.parse(released.object.metadata.annotations[stateKey]);
    const [question] = Object.keys(handlers["external/role"].inputs.reads);
    expect((await s.state())["external/role"].inputs.reads).toEqual({
      [question!]: `${uid}@${resourceVersion}`,
    });
    await s.stop();
    await s.patch({ metadata: { annotations: { [stateKey]: null } } });
    await restart();
    expect(calls).toEqual(["create one", "update one"]);
  });

  test("`changed` is true when the handler turns to another object", async () => {
    const upToDate = (context: any) => {
      context.get(Secret, { name: context.object.metadata.annotations?.secret ?? "password" });
      return !context.changed;
    };
    const { s, calls, restart } = await account({ upToDate });
    await s.patch({ metadata: { annotations: { secret: "another" } } });
    await restart();
    await restart();
    expect(calls).toEqual(["create one", "update one"]);
  });

  test.each([
    ["fails", () => Promise.reject(new Error("cut short"))],
    [
      "catches a wait",
      ({ waitFor }) =>
        Promise.resolve()
          .then(() => waitFor(false, "the server"))
          .catch(() => {}),
    ],
  ])("after an update that %s, `changed` stays true", async (_, unfinished) => {
    let updates = 0;
    const update = (context: any) => ++updates === 1 && unfinished(context);
    const { s, rotate, restart } = await account({ update }, { backoff: "1h" });
    await rotate("two");
    await s.settle();
    await restart();
    await restart();
    expect(updates).toBe(2);
  });

  test.each([
    ["keep", ["create one"]],
    ["drop", ["create one", "delete"]],
  ])("`retain` is asked at deletion, and the finalizer goes either way: %s", async (policy, expected) => {
    const { s, calls } = await account({
      retain: ({ object }) => object.metadata.annotations.policy === "keep",
    });
    await s.patch({ metadata: { annotations: { policy } } });
    await s.delete();
    await expect.poll(s.get).toBeUndefined();
    expect(calls).toEqual(expected);
  });

  test.each([
    ["one", ["create one", "delete"]],
    ["two", ["create one"]],
  ])("a lagging watch neither leaves nor deletes a thing against `retain`: %s", async (keeps, expected) => {
    const { s, calls, rotate } = await account({ retain: (context) => passwordOf(context) === keeps });
    s.proxy.watches({ resource: "secrets" }).hold();
    await rotate("two");
    await s.delete();
    await expect.poll(s.get).toBeUndefined();
    expect(calls).toEqual(expected);
  });
});
