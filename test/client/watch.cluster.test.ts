import { expect, it } from "vitest";
import { ForbiddenError } from "../../src/client/errors.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { ConfigMap, throughProxy } from "./fixtures.js";

const { client } = cluster;

describeCluster("client.watch", () => {
  it("watches, and makes up for what happened during a gap", async () => {
    const { client: proxied, proxy, namespace, seed } = await throughProxy();
    const [changed, replaced] = [await seed("changed"), await seed("replaced"), await seed("same")];
    const seen: string[] = [];
    for await (const { type, object } of proxied.watch(ConfigMap, { namespace })) {
      if (seen.push(`${type} ${object.metadata.name}`) === 6) break;
      if (seen.length !== 3) continue;
      await expect.poll(() => proxy.watches().count).toBe(1);
      proxy.watches().hold();
      await client.patch(ConfigMap, changed.metadata, { data: { a: "1" } });
      await client.delete(ConfigMap, replaced.metadata);
      await seed("replaced");
      proxy.watches().expire();
    }
    expect(seen.slice(3)).toEqual(["DELETED replaced", "MODIFIED changed", "ADDED replaced"]);
    await expect.poll(() => proxy.watches().count).toBe(0);
  });

  it("waits out an outage in a watch, but ends it on a refusal", async () => {
    const { client: proxied, proxy, namespace } = await throughProxy();
    proxy.inject({ on: { verb: "watch" }, refuse: 500 });
    proxy.inject({ on: { verb: "watch" }, refuse: 403 });
    await expect(proxied.watch(ConfigMap, { namespace })[Symbol.asyncIterator]().next()).rejects.toThrow(
      ForbiddenError,
    );
  });

  it("ends a watch whose first list fails, unless onError lets it go on", async () => {
    const { client: proxied, proxy, namespace, seed } = await throughProxy();
    await seed("a");
    proxy.inject({ refuse: 500, times: 2 });
    const first = (onError?: () => void) =>
      proxied.watch(ConfigMap, { namespace, onError })[Symbol.asyncIterator]().next();
    await expect(first()).rejects.toMatchObject({ code: 500 });
    expect((await first(() => {})).value.type).toBe("ADDED");
  });

  it("ends a watch quietly on abort and on close", async () => {
    const { client: proxied, proxy, namespace } = await throughProxy();
    const stop = new AbortController();
    const [aborted, closed] = [stop.signal, undefined].map((signal) =>
      proxied.watch(ConfigMap, { namespace, signal })[Symbol.asyncIterator]().next(),
    );
    await expect.poll(() => proxy.watches().count).toBe(2);
    stop.abort();
    expect(await aborted).toMatchObject({ done: true });
    await proxied.close();
    expect(await closed).toMatchObject({ done: true });
  });

  it("stops for a reader that is 10,000 events behind, and catches up from a list", async () => {
    const { client: proxied, proxy, namespace, seed } = await throughProxy();
    const object = await seed("a");
    const events = proxied.watch(ConfigMap, { namespace })[Symbol.asyncIterator]();
    await events.next();
    await expect.poll(() => proxy.watches().count).toBe(1);
    proxy.watches().send(`${JSON.stringify({ type: "MODIFIED", object })}\n`.repeat(10_500));
    await expect.poll(() => proxy.watches().count).toBe(0);
    await seed("b");
    let buffered = 0;
    while ((await events.next()).value.object.metadata.name !== "b") buffered++;
    expect(buffered).toBe(10_000);
  });
});
