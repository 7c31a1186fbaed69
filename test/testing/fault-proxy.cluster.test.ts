import { readFileSync, writeFileSync } from "node:fs";
import { expect, it } from "vitest";
import { Client } from "../../src/client/client.js";
import { ConnectionError } from "../../src/client/errors.js";
import { startFaultProxy } from "../../src/testing/proxy/fault-proxy.js";
import { ConfigMap, throughProxy } from "../client/fixtures.js";
import { cluster, describeCluster } from "../support/cluster.js";

const whoAmI = async (client: Client) => {
  const path = "/apis/authentication.k8s.io/v1/selfsubjectreviews";
  return (await client.request<any>({ method: "POST", path, body: {} })).status.userInfo.username;
};

describeCluster("the fault proxy", () => {
  it("records each request with its body, code and warnings", async () => {
    const { proxy, client, path, namespace } = await throughProxy();
    const body = { metadata: { name: "a" }, typo: 1 };
    await client.request({ method: "POST", path, body });
    const warnings = ['unknown field "typo"'];
    expect(proxy.requests).toMatchObject([
      { method: "POST", path, verb: "create", resource: "configmaps", namespace, body, code: 201, warnings },
    ]);
  });

  it.each([403, 409, 429, 500])("refuses with %i, once, without troubling the server", async (code) => {
    const { proxy, client, namespace } = await throughProxy();
    proxy.inject({ on: { verb: "create" }, refuse: code, message: "not today" });
    const create = () => client.create(ConfigMap, { metadata: { name: "a", namespace } });
    await expect(create()).rejects.toMatchObject({ code, message: expect.stringContaining("not today") });
    await create();
    expect(proxy.requests.map(({ code }) => code)).toEqual([code, 201]);
  });

  it("counts `skip` and `times` in matching requests, and takes stacked faults in turn", async () => {
    const { proxy, client, path } = await throughProxy();
    proxy.inject({ on: { path: /configmaps$/ }, skip: 1, times: 2, refuse: 500 });
    proxy.inject({ on: { path }, skip: 1, refuse: 403 });
    await client.request({ method: "GET", path: "/version" });
    for (let i = 0; i < 5; i++) await client.request({ method: "GET", path }).catch(() => {});
    expect(proxy.find({ path }).map(({ code }) => code)).toEqual([200, 500, 500, 403, 200]);
  });

  it.each([
    ["request", false],
    ["reply", true],
  ] as const)("drops a write's %s (stored: %s)", async (drop, stored) => {
    const { proxy, client, namespace } = await throughProxy();
    proxy.inject({ on: { write: true }, drop });
    const metadata = { name: "a", namespace };
    await expect(client.create(ConfigMap, { metadata })).rejects.toThrow(ConnectionError);
    expect((await client.get(ConfigMap, metadata)) !== undefined).toBe(stored);
  });

  it.each([
    ["request", false],
    ["reply", true],
  ] as const)("holds a write's %s until released (stored meanwhile: %s)", async (hold, stored) => {
    const { proxy, client, namespace } = await throughProxy();
    const fault = proxy.inject({ on: { write: true }, hold });
    const metadata = { name: "a", namespace };
    let answered = false;
    const creating = client.create(ConfigMap, { metadata }).then(() => (answered = true));
    await fault.hit;
    expect([(await client.get(ConfigMap, metadata)) !== undefined, answered]).toEqual([stored, false]);
    fault.release();
    await creating;
  });

  it("runs hooks before and after a write, and drops the connection when one says so", async () => {
    const { proxy, client, namespace } = await throughProxy();
    const metadata = { name: "a", namespace };
    const stored: boolean[] = [];
    const look = async () => void stored.push((await cluster.client.get(ConfigMap, metadata)) !== undefined);
    proxy.inject({ on: { write: true }, before: look, after: () => look().then(() => "drop") });
    await expect(client.create(ConfigMap, { metadata })).rejects.toThrow(ConnectionError);
    expect(stored).toEqual([false, true]);
  });

  it.each(["hold", "delay"])("can %s watch events, and then passes them on in order", async (how) => {
    const { proxy, client, namespace, seed } = await throughProxy();
    const lag = how === "hold" ? proxy.watches().hold() : proxy.watches().delay("1h");
    const names: string[] = [];
    void (async () => {
      for await (const { object } of client.watch(ConfigMap, { namespace })) names.push(object.metadata.name);
    })();
    await expect.poll(() => proxy.watches({ resource: "configmaps" }).count).toBe(1);
    const first = await seed("b");
    await seed("a");
    proxy.watches().send({ type: "ADDED", object: { metadata: { ...first.metadata, name: "injected" } } });
    await expect.poll(() => names).toEqual(["injected"]);
    lag.release();
    await expect.poll(() => names).toEqual(["injected", "b", "a"]);
  });

  it("acts as the kubeconfig's user, and as nobody else", async () => {
    const namespace = await cluster.newNamespace();
    const { proxy, client } = await throughProxy({
      kubeConfig: await cluster.kubeConfigFor({ name: "a", namespace }),
    });
    expect(await whoAmI(client)).toBe(`system:serviceaccount:${namespace}:a`);

    const config = JSON.parse(readFileSync(proxy.kubeConfig, "utf8"));
    const callAs = (users: unknown) => {
      writeFileSync(`${proxy.kubeConfig}.other`, JSON.stringify({ ...config, users }));
      return whoAmI(new Client({ kubeConfig: `${proxy.kubeConfig}.other` }));
    };
    expect(await callAs(JSON.parse(readFileSync(cluster.kubeConfig, "utf8")).users)).toBe("admin");
    await expect(callAs([{ name: "crdkit-test", user: {} }])).rejects.toThrow("system:anonymous");
  });

  it("will not front a cluster that is not on loopback", async () => {
    const config = readFileSync(cluster.kubeConfig, "utf8").replace("127.0.0.1", "cluster.invalid");
    const kubeConfig = { exportConfig: () => config, applyToHTTPSOptions: async () => {} };
    await expect(startFaultProxy(kubeConfig)).rejects.toThrow("only fronts a server on loopback");
  });

  it("refuses a rule that could never do anything", async () => {
    const { proxy } = await throughProxy();
    expect(() => proxy.inject({ on: { verb: "get" } })).toThrow("needs one of");
    expect(() => proxy.inject({ on: { plural: "pods" } as any, refuse: 500 })).toThrow('no field "plural"');
  });
});
