import { beforeAll, expect, it } from "vitest";
import { Discovery } from "../../src/client/discovery.js";
import { ConflictError, InvalidError, NotFoundError } from "../../src/client/errors.js";
import { updateObject } from "../../src/client/write.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { kindOf, throughProxy, widgetCrd } from "./fixtures.js";

const Widget = kindOf("write.client.test/v1", "Widget", "widgets");
const Flat = kindOf("flat.write.client.test/v1", "Widget", "widgets");
const increment = (latest: any) => ({ status: { count: (latest.status?.count ?? 0) + 1 } });

async function setUp(kind = Widget) {
  const { transport, proxy, namespace } = await throughProxy();
  const create = () => cluster.client.create(kind, { metadata: { name: "a", namespace } });
  const object = await create();
  const update = (change: any) =>
    updateObject(transport, kind["~descriptor"], object, change, {
      subresource: "status",
      fieldManager: "me",
    });
  return { transport, proxy, object, create, update };
}

describeCluster("writing", () => {
  beforeAll(() =>
    cluster.installCrds([
      widgetCrd("write.client.test"),
      widgetCrd("flat.write.client.test", { status: false }),
    ]),
  );

  it("sends one strict merge patch with the resourceVersion", async () => {
    const { update, proxy, object } = await setUp();
    expect(await update(increment)).toMatchObject({ status: { count: 1 } });
    const body = { status: { count: 1 }, metadata: { resourceVersion: object.metadata.resourceVersion } };
    const query = { fieldManager: "me", fieldValidation: "Strict" };
    expect(proxy.requests).toMatchObject([{ verb: "patch", resource: "widgets/status", query, body }]);
    await expect(update(() => ({ status: { typo: 1 }, metadata: {} }))).rejects.toThrow(InvalidError);
  });

  it("sends nothing if there is no change, or if working it out throws", async () => {
    const { update, proxy, object } = await setUp();
    expect(await update(() => undefined)).toBe(object);
    const thrown = new ConflictError("mine", { code: 409 });
    const change = () => {
      throw thrown;
    };
    await expect(update(change)).rejects.toBe(thrown);
    expect(proxy.requests).toEqual([]);
  });

  it("loses none of ten racing changes", async () => {
    const { update, object } = await setUp();
    await Promise.all(Array.from({ length: 10 }, () => update(increment)));
    expect(await cluster.client.get(Widget, object.metadata)).toMatchObject({ status: { count: 10 } });
  });

  it("gives up on endless conflicts", async () => {
    const { update, proxy } = await setUp();
    proxy.inject({ on: { write: true }, refuse: 409, times: Infinity });
    await expect(update(increment)).rejects.toThrow(ConflictError);
  });

  it("resolves to undefined if the object is gone, and leaves its namesake alone", async () => {
    const { update, object, create } = await setUp();
    await cluster.client.delete(Widget, object.metadata);
    expect(await update(increment)).toBeUndefined();
    const namesake = await create();
    expect(await update(increment)).toBeUndefined();
    expect(await cluster.client.get(Widget, namesake.metadata)).toEqual(namesake);
  });

  it("does not take a missing status subresource for a missing object", async () => {
    const { update } = await setUp(Flat);
    await expect(update(increment)).rejects.toThrow(NotFoundError);
  });

  it("asks discovery about the status subresource once, until told to forget", async () => {
    const { transport, proxy } = await setUp();
    const discovery = new Discovery(transport);
    const kind = { apiVersion: "changing.client.test/v1", plural: "widgets" };
    await expect(discovery.hasStatusSubresource(kind)).rejects.toThrow(NotFoundError);
    await cluster.installCrds(widgetCrd("changing.client.test", { status: false }));
    expect(await discovery.hasStatusSubresource(kind)).toBe(false);
    await cluster.installCrds(widgetCrd("changing.client.test"));
    expect(await discovery.hasStatusSubresource(kind)).toBe(false);
    discovery.forget(kind);
    expect(await discovery.hasStatusSubresource(kind)).toBe(true);
    expect(proxy.requests).toHaveLength(3);
  });
});
