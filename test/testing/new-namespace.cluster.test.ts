import { expect, test } from "vitest";
import { newNamespace } from "../../src/testing/new-namespace.js";
import { throughProxy } from "../client/fixtures.js";
import { describeCluster } from "../support/cluster.js";

describeCluster("newNamespace", () => {
  test("draws again when the name is taken", async () => {
    const { proxy, client } = await throughProxy();
    proxy.inject({ on: { verb: "create" }, refuse: 409, times: 2 });
    expect(await newNamespace(client, "drawn-")).toMatch(/^drawn-\w{5}$/);
    expect(proxy.requests.map(({ code }) => code)).toEqual([409, 409, 201]);
  });

  test.each([
    [409, 8],
    [403, 1],
  ])("gives up on a lasting %i at attempt %i", async (code, attempts) => {
    const { proxy, client } = await throughProxy();
    proxy.inject({ on: { verb: "create" }, refuse: code, times: Infinity });
    await expect(newNamespace(client, "refused-")).rejects.toMatchObject({ code });
    expect(proxy.requests).toHaveLength(attempts);
  });
});
