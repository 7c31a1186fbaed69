import { once } from "node:events";
import type { ServerResponse } from "node:http";
import { createServer } from "node:https";
import { Client, ConnectionError, DisruptionBudgetError, NotFoundError, Operator } from "crdkit";
import { ConfigMap, Deployment, Node, Pod, PodDisruptionBudget } from "crdkit/k8s";
import { expect, onTestFinished, test, vi } from "vitest";
import { followLines, logRequest } from "../../src/client/log.js";
import { stage } from "../engine/stage.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { kindOf, throughProxy, widgetCrd } from "./fixtures.js";
import { identity, listen } from "./loopback.js";

const { client } = cluster;
const labels = { app: "web" };
const containers = [{ name: "web", image: "web" }];

async function runningPod(namespace: string, nodeName = "nowhere") {
  const { metadata } = await client.create(Pod, {
    metadata: { name: "web", namespace, labels },
    spec: { containers, nodeName },
  });
  await client.patchStatus(Pod, metadata, {
    phase: "Running",
    conditions: [{ type: "Ready", status: "True" }],
  });
  return metadata;
}

async function deployment(namespace: string) {
  const spec = {
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: { containers } },
  };
  return (await client.create(Deployment, { metadata: { name: "web", namespace }, spec })).metadata;
}

/** A Pod on a Node whose kubelet is `answer`, which the API server calls for the Pod's log. */
async function podWithLog(namespace: string, answer: (response: ServerResponse, url: URL) => unknown) {
  const { port } = await listen(
    createServer(identity, ({ url }, response) => void answer(response, new URL(url!, "https://127.0.0.1"))),
  );
  const node = await client.create(Node, {
    metadata: { name: namespace },
    status: {
      addresses: [{ type: "InternalIP", address: "127.0.0.1" }],
      daemonEndpoints: { kubeletEndpoint: { Port: port } },
    },
  });
  onTestFinished(async () => void (await client.delete(Node, node.metadata)));
  return runningPod(namespace, namespace);
}

async function all(lines: AsyncIterable<string>) {
  const found: string[] = [];
  for await (const line of lines) found.push(line);
  return found;
}

describeCluster("evict", () => {
  test("starts the deletion, but not in a dry run, nor of a namesake", async () => {
    const pod = await runningPod(await cluster.newNamespace());
    expect(await client.evict(pod, { dryRun: true })).toBe(true);
    expect(await client.evict({ ...pod, uid: "an-earlier-one" })).toBe(false);
    expect(await client.evict({ ...pod, name: "other" })).toBe(false);
    expect(await client.get(Pod, pod)).not.toHaveProperty("metadata.deletionTimestamp");
    expect(await client.evict(pod, { gracePeriodSeconds: 77 })).toBe(true);
    expect(await client.get(Pod, pod)).toHaveProperty("metadata.deletionGracePeriodSeconds", 77);
  });

  test("says at once that a budget refuses, even when the server asks to be tried again", async () => {
    const { client: proxied, proxy, namespace } = await throughProxy();
    const pod = await runningPod(namespace);
    const budget = { name: "keep-one", namespace };
    await client.create(PodDisruptionBudget, {
      metadata: budget,
      spec: { minAvailable: 1, selector: { matchLabels: labels } },
    });
    const allow = (disruptionsAllowed: number) =>
      client.patchStatus(PodDisruptionBudget, budget, { observedGeneration: 1, disruptionsAllowed });

    const unprocessed = await proxied.evict(pod).catch((error) => error);
    expect(unprocessed).toBeInstanceOf(DisruptionBudgetError);
    expect(unprocessed.causes[0].message).toContain("keep-one");
    expect(proxy.requests).toHaveLength(1);
    await allow(0);
    await expect(proxied.evict(pod)).rejects.toThrow(DisruptionBudgetError);
    await allow(1);
    proxy.inject({ on: { write: true }, refuse: 429, retryAfter: 0 });
    expect(await proxied.evict(pod)).toBe(true);
  });
});

describeCluster("scale", () => {
  test("sets the replicas of built-in and custom kinds, but not in a dry run, nor of a namesake", async () => {
    const namespace = await cluster.newNamespace();
    const crd: any = widgetCrd("scale.client.test");
    crd.spec.versions[0].subresources.scale = {
      specReplicasPath: ".spec.size",
      statusReplicasPath: ".status.count",
    };
    await cluster.installCrds(crd);
    const Widget = kindOf("scale.client.test/v1", "Widget", "widgets");
    const widget = await client.create(Widget, { metadata: { name: "a", namespace }, spec: {} });

    for (const [kind, ref, field] of [
      [Deployment, await deployment(namespace), "spec.replicas"],
      [Widget, widget.metadata, "spec.size"],
    ]) {
      for (const replicas of [0, 3, 0]) {
        await client.scale(kind, ref, replicas);
        await client.scale(kind, ref, 9, { dryRun: true });
        await expect(client.scale(kind, { ...ref, uid: "an-earlier-one" }, 9)).rejects.toThrow(NotFoundError);
        expect(await client.get(kind, ref)).toHaveProperty(field, replicas);
      }
      await expect(client.scale(kind, { ...ref, name: "other" }, 1)).rejects.toThrow(NotFoundError);
    }
  });

  test.each([NaN, -1, 1.5, undefined])("refuses %s replicas", async (replicas) => {
    await expect(client.scale(Deployment, { name: "web" }, replicas!)).rejects.toThrow(TypeError);
  });
});

describeCluster("logs", () => {
  test("log gives the text, even if it is JSON, and its options reach the kubelet", async () => {
    const pod = await podWithLog(await cluster.newNamespace(), (response, { searchParams }) =>
      response
        .setHeader("content-type", "application/json")
        .end(JSON.stringify(Object.fromEntries(searchParams))),
    );
    const options = { previous: true, tailLines: 0, sinceSeconds: 60, timestamps: true, limitBytes: 999 };
    const text = await client.log(pod, { container: "web", ...options });
    expect(JSON.parse(text)).toEqual(
      Object.fromEntries(Object.entries(options).map(([key, value]) => [key, `${value}`])),
    );
    expect(await client.log(pod, { sinceTime: new Date(1500) })).toBe('{"sinceTime":"1970-01-01T00:00:01Z"}');
    expect(await all(client.followLog(pod))).toEqual(['{"follow":"true"}']);

    await expect(client.log(pod, { container: "db" })).rejects.toThrow("container db is not valid");
    await expect(all(client.followLog({ ...pod, name: "other" }))).rejects.toThrow(NotFoundError);
  });

  test("followLog gives whole lines as they come, and a very long one in pieces", async () => {
    const euro = Buffer.from("€");
    let log!: ServerResponse;
    const pod = await podWithLog(await cluster.newNamespace(), (response) =>
      (log = response).write(Buffer.concat([Buffer.from("one\r\n"), euro.subarray(0, 1)])),
    );
    const long = "😀".repeat(2 ** 20);
    const lines: string[] = [];
    for await (const line of client.followLog(pod)) {
      if (lines.push(line) === 1) log.end(Buffer.concat([euro.subarray(1), Buffer.from(`\n\n${long}`)]));
    }
    expect(lines.splice(0, 3)).toEqual(["one", "€", ""]);
    expect(lines.length).toBeGreaterThan(1);
    expect(lines.join("") === long).toBe(true);
  });

  test.each(["break", "abort", "close"])("%s ends the loop and the request", async (how) => {
    let closed!: Promise<unknown>;
    const pod = await podWithLog(await cluster.newNamespace(), (response) => {
      closed = once(response, "close");
      response.write("one\n");
    });
    const own = new Client({ kubeConfig: cluster.kubeConfig });
    onTestFinished(() => own.close());
    const stop = new AbortController();
    for await (const line of own.followLog(pod, { signal: stop.signal })) {
      expect(line).toBe("one");
      if (how === "break") break;
      setImmediate(() => void (how === "abort" ? stop.abort() : own.close()));
    }
    await closed;
  });

  test("a broken connection is an error, and not the end of the log", async () => {
    const { client: proxied, proxy, namespace } = await throughProxy();
    const pod = await podWithLog(namespace, (response) => response.write("one\ntw"));
    const lines = proxied.followLog(pod)[Symbol.asyncIterator]();
    expect((await lines.next()).value).toBe("one");
    proxy.dropConnections();
    await expect(lines.next()).rejects.toThrow(ConnectionError);
  });

  test("a slow loop holds the server back, and loses nothing", async () => {
    const { transport, namespace } = await throughProxy();
    const count = 20_000;
    const pod = await podWithLog(namespace, (response) => response.end(`${"x".repeat(99)}\n`.repeat(count)));
    const stream = transport.stream.bind(transport);
    let [received, mostAhead, read] = [0, 0, 0];
    vi.spyOn(transport, "stream").mockImplementation((request, sink) =>
      stream(request, { ...sink, data: (chunk) => ((received += chunk.length), sink.data(chunk)) }),
    );
    for await (const line of followLines(transport, logRequest(pod, {}))) {
      // A second follower gets to the end meanwhile, on the same connection.
      if (read === 0) await stream(logRequest(pod, {}), { opened() {}, data() {} });
      mostAhead = Math.max(mostAhead, received - (read += line.length + 1));
    }
    expect(read).toBe(count * 100);
    expect(mostAhead).toBeLessThan(2 ** 19);
  });
});

describeCluster("in an operator", () => {
  test("they need only the documented permissions, and the cache shows their writes", async () => {
    const s = await stage(ConfigMap);
    const pod = await podWithLog(s.namespace, (response) => response.end("hello"));
    const web = await deployment(s.namespace);
    let seen: unknown;
    const handlers = [
      ConfigMap.onResume({ id: "a", reads: [Pod, Deployment] }, async ({ client, get }) => {
        s.proxy.watches().hold();
        await client.scale(Deployment, web, 4);
        await client.evict(pod);
        const evicted = get(Pod, pod)?.metadata.deletionTimestamp !== undefined;
        seen = [get(Deployment, web)?.spec?.replicas, evicted, await client.log(pod)];
      }),
    ];
    await client.create(ConfigMap, { metadata: s.ref("one") });
    await s.start(handlers);
    await expect.poll(() => seen).toEqual([4, true, "hello"]);

    const permissions = [
      { kind: Deployment, subresource: "scale", verbs: ["patch"] },
      { kind: Pod, subresource: "eviction", verbs: ["create"] },
      { kind: Pod, subresource: "log", verbs: ["get"] },
    ];
    const operator = new Operator({
      name: "a.example.com",
      handlers: [],
      namespaces: [s.namespace],
      permissions,
    });
    const limited = new Client({ kubeConfig: await cluster.kubeConfigForOperator(operator, s.namespace) });
    onTestFinished(() => limited.close());
    await limited.scale(Deployment, web, 5);
    expect(await all(limited.followLog({ name: "web" }))).toEqual(["hello"]);
    expect(await limited.evict(pod)).toBe(true);
  });
});
