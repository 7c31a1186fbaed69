import { KubeConfig } from "@kubernetes/client-node";
import { beforeAll, expect, it } from "vitest";
import { Client, clientOn } from "../../src/client/client.js";
import { ConflictError } from "../../src/client/errors.js";
import { fromOpenApi } from "../../src/schema/from-openapi.js";
import { matchesLabels } from "../../src/schema/labels.js";
import { StatusBuilder } from "../../src/schema/status/builder.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { ConfigMap, kindOf, Secret, throughProxy, widgetCrd, widgetSchema } from "./fixtures.js";

const schema = fromOpenApi(widgetSchema);
const Widget = kindOf("typed.client.test/v1", "Widget", "widgets", { schema });
const Flat = kindOf("flat.client.test/v1", "Widget", "widgets", { schema });
const Namespace = kindOf("v1", "Namespace", "namespaces", { namespaced: false });
const Deployment = kindOf("apps/v1", "Deployment", "deployments");
const { client } = cluster;
const place = async () => ({ name: "a", namespace: await cluster.newNamespace() });

describeCluster("Client", () => {
  beforeAll(() =>
    cluster.installCrds([widgetCrd("typed.client.test"), widgetCrd("flat.client.test", { status: false })]),
  );

  it("creates, gets, patches and deletes", async () => {
    const metadata = await place();
    await client.create(Secret, { metadata, data: { a: Buffer.from("1"), b: Buffer.from("2") } });
    await client.patch(Secret, metadata, { data: { a: null } });
    expect((await client.get(Secret, metadata))!).toHaveProperty("data", { b: "Mg==" });
    expect(await client.delete(Secret, metadata)).toBe(true);
    expect(await client.get(Secret, metadata)).toBeUndefined();
    expect(await client.delete(Secret, metadata)).toBe(false);
  });

  it("takes an instance in place of class and input, and says so if given neither", async () => {
    const metadata = await place();
    expect(await client.create(new ConfigMap({ metadata }))).toMatchObject({ kind: "ConfigMap", metadata });
    expect(await client.apply(new Secret({ metadata }))).toMatchObject({ kind: "Secret", metadata });
    await expect(client.create({ ...new ConfigMap({ metadata }) })).rejects.toThrow("create(Kind, object)");
  });

  it("applies under its field manager, and takes another's field only by force", async () => {
    const metadata = await place();
    await client.apply(ConfigMap, { metadata, data: { a: "1", b: "1" } });
    const theirs = [ConfigMap, { metadata, data: { a: "2" } }] as const;
    await expect(client.apply(...theirs, { fieldManager: "other" })).rejects.toThrow(ConflictError);
    await client.apply(...theirs, { fieldManager: "other", force: true });
    expect(await client.apply(ConfigMap, { metadata })).toHaveProperty("data", { a: "2" });
  });

  it("stores nothing in a dry run", async () => {
    const metadata = await place();
    await client.create(ConfigMap, { metadata }, { dryRun: true });
    const created = await client.create(ConfigMap, { metadata });
    await client.patch(ConfigMap, metadata, { data: { a: "1" } }, { dryRun: true });
    await client.delete(ConfigMap, metadata, { dryRun: true });
    expect(await client.get(ConfigMap, metadata)).toEqual(created);
  });

  it("leaves a namesake alone when the reference has a uid", async () => {
    const metadata = await place();
    const old = (await client.create(ConfigMap, { metadata })).metadata;
    await client.delete(ConfigMap, old);
    const namesake = await client.create(ConfigMap, { metadata });
    expect(await client.get(ConfigMap, old)).toBeUndefined();
    expect(await client.delete(ConfigMap, old)).toBe(false);
    await expect(client.patch(ConfigMap, old, { data: { a: "1" } })).rejects.toThrow("uid");
    expect(await client.get(ConfigMap, metadata)).toEqual(namesake);
  });

  it("uses the context's namespace, here from a client-node KubeConfig, and none for a cluster-scoped kind", async () => {
    const { namespace } = await place();
    const kubeConfig = new KubeConfig();
    kubeConfig.loadFromFile(cluster.kubeConfig);
    kubeConfig.contexts = [{ ...kubeConfig.contexts[0]!, namespace }];
    const scoped = new Client({ kubeConfig });
    expect((await scoped.create(ConfigMap, { metadata: { name: "a" } })).metadata.namespace).toBe(namespace);
    expect(await scoped.get(ConfigMap, { name: "a" })).toBeDefined();
    expect(await scoped.get(Namespace, { name: namespace })).toBeDefined();
  });

  it("selects by label just as matchesLabels does", async () => {
    const { namespace } = await place();
    const labelSets: Record<string, string>[] = [{}, { a: "" }, { a: "1" }, { a: "2", "x.io/b": "1" }];
    for (const [i, labels] of labelSets.entries()) {
      await client.create(ConfigMap, { metadata: { name: `c${i}`, namespace, labels } });
    }
    const filters = [
      {},
      { a: true },
      { a: false },
      { a: "" },
      { a: [] },
      { a: ["", "2"] },
      { a: ["1", "2"], "x.io/b": false },
    ];
    for (const labels of filters as any[]) {
      const listed = await client.list(ConfigMap, { namespace, labels });
      const expected = labelSets.filter((set) => matchesLabels(labels, set));
      expect(listed.map(({ metadata }) => metadata.labels ?? {})).toEqual(expected);
    }
  });

  it("removes its finalizer without dropping one that was added meanwhile", async () => {
    const { client: proxied, proxy, seed } = await throughProxy();
    const { metadata } = await seed("a", { finalizers: ["a.io/mine"] });
    const finalizers = ["a.io/mine", "a.io/theirs"];
    const before = async () => void (await client.patch(ConfigMap, metadata, { metadata: { finalizers } }));
    proxy.inject({ on: { write: true }, before });
    await proxied.removeFinalizer(ConfigMap, metadata, "a.io/mine");
    await proxied.removeFinalizer(ConfigMap, metadata, "a.io/mine");
    expect((await client.get(ConfigMap, metadata))!.metadata.finalizers).toEqual(["a.io/theirs"]);
    expect(proxy.find({ write: true }).map(({ code }) => code)).toEqual([409, 200]);
  });

  it.each([
    ["with", Widget],
    ["without", Flat],
  ])("patches status %s a subresource, and refuses a bad result before sending it", async (_, kind) => {
    const { client: proxied, proxy, namespace } = await throughProxy();
    const { metadata } = await client.create(kind, { metadata: { name: "a", namespace } });
    const patchStatus = (result: unknown) => proxied.patchStatus(kind, metadata, result as never);
    await patchStatus({ phase: "Ready", count: 1 });
    const updated = await patchStatus(new StatusBuilder<any, any>().update("count", (count) => count + 1));
    expect(updated).toHaveProperty("status", { phase: "Ready", count: 2 });
    await patchStatus({ phase: "Ready" });
    await expect(patchStatus({ ca: "-----BEGIN" })).rejects.toThrow("status.ca");
    expect(proxy.find({ write: true })).toHaveLength(2);
  });

  it("patches status after the CRD has gained a status subresource", async () => {
    const kind = kindOf("gains.client.test/v1", "Widget", "widgets", { schema });
    await cluster.installCrds(widgetCrd("gains.client.test", { status: false }));
    const { metadata } = await client.apply(kind, { metadata: await place() });
    await client.patchStatus(kind, metadata, { count: 1 } as never);
    await cluster.installCrds(widgetCrd("gains.client.test"));
    expect(await client.patchStatus(kind, metadata, { count: 2 } as never)).toHaveProperty("status.count", 2);
  });

  it("lists no more than a narrowed class selects", async () => {
    const { namespace } = await place();
    await client.create(ConfigMap, { metadata: { name: "mine", namespace, labels: { mine: "yes" } } });
    await client.create(ConfigMap, { metadata: { name: "other", namespace } });
    const scope = { labels: { mine: true }, namespaces: ["test-*"] };
    const Narrowed = Object.assign(class extends ConfigMap {}, { "~scope": scope }) as any;
    expect(await client.list(Narrowed, { namespace })).toMatchObject([{ metadata: { name: "mine" } }]);
    await expect(client.list(Narrowed)).rejects.toThrow("Pass `namespace`");
  });

  it("reaches other subresources through request", async () => {
    const metadata = await place();
    const labels = { app: "a" };
    const template = { metadata: { labels }, spec: { containers: [{ name: "a", image: "a" }] } };
    await client.create(Deployment, { metadata, spec: { selector: { matchLabels: labels }, template } });
    const path = `/apis/apps/v1/namespaces/${metadata.namespace}/deployments/a/scale`;
    await client.request({ method: "PATCH", path, body: { spec: { replicas: 3 } } });
    expect(await client.get(Deployment, metadata)).toMatchObject({ spec: { replicas: 3 } });
  });

  it("cannot close a transport that it only borrows", async () => {
    const { transport } = await throughProxy();
    await clientOn(transport, "me").close();
    expect(await transport.request({ method: "GET", path: "/livez" })).toBe("ok");
  });
});
