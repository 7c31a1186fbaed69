// Today's crdkit takes over from 0.1, on the objects that 0.1 left and with the rights that it printed.
// fixtures/0.1/capture.ts says how each object came to be as it is.
import type { Operator } from "crdkit";
import { ConfigMap, Namespace, Secret, Service } from "crdkit/k8s";
import { startFaultProxy, type FaultProxy } from "crdkit/testing";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { cluster, describeCluster } from "../support/cluster.js";
import { recordLogs } from "../support/logs.js";
import { Site } from "./fixtures/0.1/program/generated/release.example.com/v1/Site.js";
import { Site as SiteV1alpha1 } from "./fixtures/0.1/program/generated/release.example.com/v1alpha1/Site.js";
import { Hosting } from "./fixtures/0.1/program/hosting.js";
import { namespace, siteOperator } from "./fixtures/0.1/program/operator.js";
import rbac from "./fixtures/0.1/rbac.json" with { type: "json" };
import stored from "./fixtures/0.1/stored.json" with { type: "json" };
import { restore } from "./restore.js";

const { client } = cluster;
const ref = (name: string) => ({ name, namespace });
const site = (name: string) => client.get(Site, ref(name));
const living = ["edited", "halfway", "pending", "renamed", "settled", "spam"];

async function objects(): Promise<Record<string, any>> {
  const lists = await Promise.all(
    [Site, ConfigMap, Secret, Service].map((kind) => client.list(kind, { namespace })),
  );
  return byName(lists.flat());
}

function byName(list: any[]) {
  return Object.fromEntries(
    list.map(({ metadata: { resourceVersion, ...metadata }, ...object }) => [
      `${object.kind} ${metadata.name}`,
      { ...object, metadata },
    ]),
  );
}

async function releasedAccount(): Promise<string> {
  for (const manifest of rbac) {
    const { apiVersion, kind, metadata } = manifest;
    const root = apiVersion === "v1" ? "/api/v1" : `/apis/${apiVersion}`;
    const place = metadata.namespace ? `/namespaces/${namespace}` : "";
    await cluster.request("POST", `${root}${place}/${kind.toLowerCase()}s`, manifest);
  }
  const { name } = rbac[0].metadata;
  const user = `system:serviceaccount:${namespace}:${name}`;
  const spec = { user, resourceAttributes: { namespace, resource: "secrets", verb: "list" } };
  // The authorizer learns of new roles through a watch of its own.
  const review = () =>
    cluster.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", { spec });
  await vi.waitUntil(async () => (await review()).status.allowed, 60_000);
  return cluster.kubeConfigFor(ref(name));
}

// The tests are the stages of one upgrade, so each needs those before it.
describeCluster("an upgrade from 0.1", () => {
  const hosting = new Hosting();
  const notes: string[] = [];
  const logs = recordLogs();
  let proxy: FaultProxy;
  let operator: Operator;

  function start() {
    // The grace that was running at the capture is to be running still, however long ago that was.
    const creationGrace = Math.max(Date.now() - Date.parse(stored.capturedAt), 0) + 3_600_000;
    const { kubeConfig } = proxy;
    operator = siteOperator(
      { hosting, note: (line) => void notes.push(line), creationGrace },
      { kubeConfig, logger: logs.logger, webhooks: { loopback: { kubeConfig: cluster.kubeConfig } } },
    );
    return operator.start();
  }

  beforeAll(async () => {
    await cluster.installCrds("test/release/fixtures/0.1/program/crd.yaml");
    await client.create(Namespace, { metadata: { name: namespace } });
    await restore(stored.objects);
    Object.assign(hosting.zones, structuredClone(stored.zones));
    proxy = await startFaultProxy(await releasedAccount());
  });
  afterAll(async () => {
    await operator?.stop();
    await proxy?.stop();
  });

  test("starts from the very objects that 0.1 left, uids and managed fields included", async () => {
    await expect.poll(objects).toEqual(byName(stored.objects));
  });

  test("does what was left to do, and repeats no finished handler or step", async () => {
    await start();
    // `onResume` is the last of each object's handlers, and `stop` stores the results.
    const started = ["ADDED", "tail", "probe", "resume"].flatMap((what) =>
      living.map((name) => `${what} ${name}`),
    );
    await expect.poll(() => notes).toEqual(expect.arrayContaining([...started, "resume api-key"]));
    await expect.poll(() => site("deleted")).toBeUndefined();
    await operator.stop();

    expect(hosting.calls.splice(0).sort()).toEqual([
      "audit edited spec.pages,spec.plan",
      "bill edited from free to paid",
      "close account deleted",
      "delete zone deleted.example.com",
      "export deleted",
      "invite halfway",
      "update zone edited.example.com",
    ]);
  });

  test("writes only where there was something to do, and keeps every child that is wanted", async () => {
    const writes = proxy.find({ write: true, resource: /^(?!events|leases)/ });
    expect(
      [...new Set(writes.map(({ verb, resource, name }) => `${verb} ${resource} ${name}`))].sort(),
    ).toEqual([
      "delete configmaps edited-about",
      "patch sites deleted",
      "patch sites edited",
      "patch sites halfway",
      "patch sites/status edited",
    ]);
    const expected = {
      ...byName(stored.objects),
      "Site edited": expect.anything(),
      "Site halfway": expect.anything(),
    };
    delete expected["Site deleted"];
    delete expected["ConfigMap edited-about"];
    expect(await objects()).toEqual(expected);
  });

  test("goes on from the stored state when the objects change", async () => {
    await start();
    hosting.zones["pending.example.com"].visible = true;
    operator.trigger(Site, ref("pending"));
    await client.patch(Secret, ref("api-key"), { stringData: { key: "another" } });
    await client.patch(Site, ref("renamed"), { spec: { pages: ["home"] } });
    await client.patch(Site, ref("spam"), { spec: { host: "ham.example.com" } });

    await expect.poll(async () => (await site("pending"))?.status?.zone).toBe("pending.example.com (free)");
    await expect.poll(() => client.get(ConfigMap, ref("renamed-about"))).toBeUndefined();
    await expect
      .poll(() => hosting.calls.toSorted())
      .toEqual([
        "audit renamed spec.pages",
        "audit spam spec.host",
        "create zone ham.example.com",
        "rotate api-key",
        "vet spam",
      ]);
  });

  test("takes a new object through its webhooks and its whole life", async () => {
    const create = (host: string) => client.create(Site, { metadata: ref("new"), spec: { host } });
    await expect(create("nowhere")).rejects.toThrow("must have a dot");
    await create("new.example.com");
    expect((await client.get(SiteV1alpha1, ref("new")))?.spec).toEqual({ domain: "new.example.com" });
    await expect.poll(async () => (await site("new"))?.status).toMatchObject({ pages: 1, reachable: true });
    expect(hosting.zones).toHaveProperty(["new.example.com"]);

    await client.delete(ConfigMap, ref("new-home"));
    await expect.poll(() => client.get(ConfigMap, ref("new-home"))).toBeDefined();
    await client.delete(Site, ref("new"));
    await expect.poll(() => site("new")).toBeUndefined();
    expect(hosting.zones).not.toHaveProperty(["new.example.com"]);
  });

  test("was refused nothing with the rights that 0.1 printed, and had nothing to complain of", async () => {
    await operator.stop();
    expect(proxy.find(({ code }) => code === 403)).toEqual([]);
    expect(logs.lines.filter(({ level }) => level === "warn" || level === "error")).toEqual([]);
  });
});
