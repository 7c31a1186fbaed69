import { expect, test } from "vitest";
import { namespaceDescriptor } from "../../src/cache/watches.js";
import { Feed } from "../../src/cache/feed.js";
import { Store } from "../../src/cache/store.js";
import { recordLogs } from "../support/logs.js";

const at = (version: number, uid = "u"): any => ({
  metadata: { name: "child", uid, resourceVersion: String(version) },
});

function listedFeed() {
  const store = new Store(namespaceDescriptor, {});
  const listener = { changed() {}, event() {}, statusChanged() {}, watching() {} };
  const feed = new Feed(store, undefined, (name) => name.startsWith("test/"), recordLogs().logger, listener);
  feed.listStarted();
  feed.listEnded("10");
  return { feed, shown: () => store.objects.get("child")?.metadata.resourceVersion };
}

test("an object that comes and goes during a slow write to it does not stay in the cache", () => {
  const { feed, shown } = listedFeed();
  feed.beginWrite("child");
  feed.event("ADDED", at(11));
  feed.listStarted();
  for (const object of [...feed.known()]) feed.event("DELETED", object);
  feed.listEnded("12");
  feed.show("child", at(11), "11");
  feed.endWrite("child");
  expect(shown()).toBeUndefined();
});

test("a lagging watch does not take the cache behind our own creation, update or deletion", () => {
  const { feed, shown } = listedFeed();
  feed.show("child", at(11), "11");
  feed.show("child", at(12), "12");
  feed.event("ADDED", at(11));
  expect(shown()).toBe("12");
  feed.show("child", undefined, "13");
  feed.event("MODIFIED", at(12));
  expect(shown()).toBeUndefined();
  feed.event("DELETED", at(13));
  feed.event("ADDED", at(14, "namesake"));
  expect(shown()).toBe("14");
});

test("a late reply does not bring back what the watch has seen go", () => {
  const { feed, shown } = listedFeed();
  feed.event("ADDED", at(11));
  feed.event("DELETED", at(13));
  feed.show("child", at(12), "12");
  expect(shown()).toBeUndefined();
});

test("a list that began after our write wins even with an older version, as after a restore", () => {
  const { feed, shown } = listedFeed();
  feed.show("child", at(20), "20");
  feed.listStarted();
  feed.event("ADDED", at(5));
  feed.listEnded("6");
  expect(shown()).toBe("5");
});

test.each([
  ["dropped after our write", true],
  ["written while it was not kept", false],
])("an object that was %s is there as soon as a list brings it back", (_, keptAtFirst) => {
  const { feed } = listedFeed();
  feed.store.keeps = () => keptAtFirst;
  feed.show("child", at(11), "11");
  if (keptAtFirst) feed.drop("child");
  feed.store.keeps = () => true;
  feed.listStarted();
  feed.event("ADDED", at(11));
  expect(feed.latest("child")).toEqual(at(11));
});
