import { expect, it, onTestFinished } from "vitest";
import { ListWatch } from "../../src/client/list-watch.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { ConfigMap, kindOf, throughProxy, widgetCrd } from "./fixtures.js";

async function setUp() {
  const context = await throughProxy();
  const calls: string[] = [];
  const errors: Error[] = [];
  const objects = new Map<string, any>();
  const stop = new AbortController();
  onTestFinished(() => stop.abort());

  const start = (kind = ConfigMap, labelSelector?: string) =>
    new ListWatch(
      context.transport,
      kind["~descriptor"],
      { namespace: context.namespace, labelSelector, signal: stop.signal },
      {
        known: () => objects.values(),
        listStarted: () => calls.push("list"),
        listEnded: () => calls.push("listed"),
        watching: () => calls.push("watching"),
        failed: (error) => calls.push("failed") && errors.push(error),
        event(type, object) {
          const { metadata } = object;
          if (metadata.name === "poison") throw new Error("the sink threw");
          calls.push(`${type} ${metadata.name}`);
          if (type === "DELETED") objects.delete(metadata.name);
          else objects.set(metadata.name, object);
        },
      },
    ).stopped;
  /** Waits for `last`, and returns the calls since the previous wait. */
  const until = async (last: string) => {
    await expect.poll(() => calls).toContain(last);
    return calls.splice(0, calls.indexOf(last) + 1);
  };
  return { ...context, start, until, errors, objects, stop };
}

describeCluster("ListWatch", () => {
  it("lists, fills in apiVersion and kind, follows changes, and resolves when aborted", async () => {
    const { start, until, seed, path, objects, stop, proxy } = await setUp();
    await seed("a", { labels: { mine: "yes" } });
    await seed("other");
    const running = start(ConfigMap, "mine=yes");
    expect(await until("watching")).toEqual(["list", "ADDED a", "listed", "watching"]);
    expect([...objects.values()]).toMatchObject([{ apiVersion: "v1", kind: "ConfigMap" }]);
    await cluster.request("PATCH", `${path}/other`, { data: { a: "b" } });
    await cluster.request("PATCH", `${path}/a`, { data: { a: "b" } });
    await cluster.request("DELETE", `${path}/a`);
    expect(await until("DELETED a")).toEqual(["MODIFIED a", "DELETED a"]);
    stop.abort();
    await running;
    await expect.poll(() => proxy.watches().count).toBe(0);
  });

  it("lists in pages, and starts over when a page has expired, as client.list does", async () => {
    const { start, until, proxy, path, client, namespace } = await setUp();
    const create = (name: string) => cluster.request("POST", path, { metadata: { name } });
    for (let i = 0; i < 10; i++)
      await Promise.all(Array.from({ length: 51 }, (_, j) => create(`c-${i}-${j}`)));
    proxy.inject({ on: ({ query }) => "continue" in query, refuse: 410 });
    void start();
    const steps = (await until("listed")).map((call) => call.split(" ")[0]);
    const added = (count: number) => Array(count).fill("ADDED");
    expect(steps).toEqual(["list", ...added(500), "failed", "list", ...added(10), "listed"]);
    expect(proxy.find({ verb: "list" }).map(({ query }) => [query.limit, "continue" in query])).toEqual(
      [false, true, false, true].map((continued) => ["500", continued]),
    );

    const expiry = proxy.inject({ on: ({ query }) => "continue" in query, refuse: 410, times: Infinity });
    const names = (await client.list(ConfigMap, { namespace })).map(({ metadata }: any) => metadata.name);
    expect([names.length, new Set(names).size, expiry.hits.length]).toEqual([510, 510, 1]);
  });

  it("resumes a cut watch from its last event, without listing", async () => {
    const { start, until, proxy, seed } = await setUp();
    void start();
    await until("watching");
    await seed("a");
    await until("ADDED a");
    proxy.watches().cut();
    await seed("b");
    expect(await until("ADDED b")).toEqual(["failed", "watching", "ADDED b"]);
  });

  it("resumes from a bookmark", async () => {
    const { start, until, proxy, seed } = await setUp();
    void start(ConfigMap, "mine");
    await until("watching");
    const { resourceVersion } = (await seed("unselected")).metadata;
    proxy.watches().send({ type: "BOOKMARK", object: { metadata: { resourceVersion } } });
    proxy.watches().send({ type: "ERROR", object: { code: 500, message: "try again" } });
    expect(await until("watching")).toEqual(["failed", "watching"]);
    expect(proxy.find({ verb: "watch" })[1]!.query).toMatchObject({
      resourceVersion,
      allowWatchBookmarks: "true",
    });
  });

  it("lists again, without reporting a failure, when its position has expired", async () => {
    const { start, until, proxy, seed, path } = await setUp();
    void start();
    await seed("a");
    await until("watching");
    await seed("b");
    await until("ADDED b");
    const held = proxy.inject({ on: { verb: "list" }, hold: "request" });
    proxy.watches().expire();
    await held.hit;
    await cluster.request("DELETE", `${path}/a`);
    await seed("c");
    held.release();
    expect(await until("watching")).toEqual(["list", "ADDED c", "DELETED a", "listed", "watching"]);
  });

  it.each([
    ["malformed", '{"type":"ADDED","object":{"data":"hunter2'],
    ["malformed", '{"type":"ADDED","object":{"metadata":null}}'],
    ["malformed", "null"],
    ["oversized", `{"type":"ADDED","object":"${"x".repeat(17 * 1024 * 1024)}"}`],
  ])("goes on past %s lines (%#), and lists when that watch ends", async (flaw, line) => {
    const { start, until, proxy, seed, errors } = await setUp();
    void start();
    await until("watching");
    proxy.watches().send(line);
    await seed("a");
    expect(await until("ADDED a")).toEqual(["failed", "watching", "ADDED a"]);
    expect(errors[0]!.message).toMatch(new RegExp(`^watch configmaps in \\S+: skipped an? ${flaw} event$`));
    proxy.watches().cut();
    await until("listed");
  });

  it("goes on when the sink throws for one object", async () => {
    const { start, until, seed } = await setUp();
    void start();
    await until("watching");
    await seed("poison");
    await seed("a");
    expect(await until("ADDED a")).toEqual(["failed", "watching", "ADDED a"]);
  });

  it("reports a refused watch, and starts working once access is granted", async () => {
    const { start, until, proxy, seed, errors } = await setUp();
    const refusal = proxy.inject({ on: { verb: "watch" }, refuse: 403, times: Infinity });
    void start();
    await until("failed");
    await seed("a");
    refusal.release();
    expect(await until("ADDED a")).not.toContain("list");
    expect(errors[0]).toMatchObject({ name: "ForbiddenError" });
  });

  it("starts working once the CRD is installed", async () => {
    const { start, until, errors } = await setUp();
    void start(kindOf("late.client.test/v1", "Widget", "widgets"));
    await until("failed");
    await cluster.installCrds(widgetCrd("late.client.test"));
    await until("watching");
    expect(errors[0]).toMatchObject({ code: 404 });
  });

  it("backs off when every watch is refused as too old", async () => {
    const { start, proxy } = await setUp();
    const times: number[] = [];
    proxy.inject({
      on: { verb: "watch" },
      before: () => void times.push(performance.now()),
      refuse: 410,
      times: 4,
    });
    void start();
    await expect.poll(() => times.length).toBe(4);
    expect(times[3]! - times[0]!).toBeGreaterThan(0.75 * (100 + 200 + 400));
  });

  it("notices a silent connection and catches up", async () => {
    const { start, until, proxy, seed, errors } = await setUp();
    void start();
    await until("watching");
    proxy.goSilent();
    await seed("a");
    expect(await until("ADDED a")).toEqual(["failed", "watching", "ADDED a"]);
    expect(errors[0]!.message).toContain("the connection went silent");
  });
});
