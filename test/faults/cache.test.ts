import { expect, test } from "vitest";
import { namespaceDescriptor } from "../../src/cache/cache.js";
import { Feed } from "../../src/cache/feed.js";
import { Store } from "../../src/cache/store.js";
import { recordLogs } from "../support/logs.js";

test("an object that comes and goes during a slow write to it does not stay in the cache", () => {
  const store = new Store(namespaceDescriptor, {}, "test/");
  const feed = new Feed(store, undefined, recordLogs().logger, { synced() {}, watching() {} });
  store.holdEvents("child");
  feed.event("ADDED", { metadata: { name: "child", uid: "u", resourceVersion: "1" } } as any);
  feed.listStarted();
  feed.listEnded();
  store.releaseEvents("child");
  expect(store.objects.size).toBe(0);
});
