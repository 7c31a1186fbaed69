import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { simplify, singleVerbs, type Rule } from "../../src/operator/permissions/rules.js";
import { ConfigMap, kind, nothing, operatorOf, rules, Secret, widget } from "./support.js";

const Widget = widget("example.com");
const reconcile = (options = {}, Kind = Widget) => Kind.reconcile({ id: "r", ...options }, nothing);
const about = (resource: string, all: string[]) => all.filter((rule) => rule.includes(` ${resource} `));

describe("derived rules", () => {
  test("a handler that stores nothing on the object may not patch it", () => {
    expect(rules({ handlers: [reconcile()] })).toEqual([
      "create, patch events cluster-wide",
      "get, list, watch widgets (example.com) cluster-wide",
      "patch widgets/status (example.com) cluster-wide",
    ]);
  });

  test.each(["onCreate", "onUpdate", "onDelete"])(
    "%s may patch the object, to store its progress",
    (type) => {
      expect(rules({ handlers: [Widget[type]({ id: "h" }, nothing)] })).toContain(
        "get, list, patch, watch widgets (example.com) cluster-wide",
      );
    },
  );

  test("without the subresource, status is written to the object itself", () => {
    const Plain = widget("example.com", { statusSubresource: false });
    expect(rules({ handlers: [reconcile({}, Plain)] }).slice(1)).toEqual([
      "get, list, patch, watch widgets (example.com) cluster-wide",
    ]);
  });

  test("what is only read or indexed is only listed and watched", () => {
    const indices = [ConfigMap.index({ id: "i", key: nothing })];
    const all = rules({ handlers: [reconcile({ reads: [Secret] })], indices });
    expect([...about("configmaps", all), ...about("secrets", all)]).toEqual([
      "list, watch configmaps cluster-wide",
      "list, watch secrets cluster-wide",
    ]);
  });

  test("children may be deleted only by a handler that prunes", () => {
    const handlers = [reconcile({ owns: [Secret] }), reconcile({ id: "p", owns: [ConfigMap], prune: true })];
    expect(rules({ handlers })).toEqual(
      expect.arrayContaining([
        "create, delete, list, patch, watch configmaps cluster-wide",
        "create, list, patch, watch secrets cluster-wide",
        "update widgets/finalizers (example.com) cluster-wide",
      ]),
    );
  });

  test("named namespaces need nothing cluster-wide, and Kind.where replaces them", () => {
    const handlers = [reconcile({ reads: [Secret.where({ namespaces: ["vault"] })] })];
    const all = rules({ handlers, namespaces: ["a", "b"] });
    expect(all.filter((rule) => rule.endsWith("cluster-wide"))).toEqual([]);
    expect(about("secrets", all)).toEqual(["list, watch secrets in namespace vault"]);
    expect(about("widgets/status", all)).toHaveLength(2);
  });

  test("a glob needs to watch Namespaces", () => {
    const all = rules({ handlers: [reconcile()], namespaces: ["team-*"] });
    expect(all.sort()).toEqual(
      [...rules({ handlers: [reconcile()] }), "list, watch namespaces cluster-wide"].sort(),
    );
  });

  test("a kind is watched for all its handlers, but patched only where one that stores progress works", () => {
    const handlers = [reconcile(), Widget.where({ namespaces: ["a"] }).onCreate({ id: "c" }, nothing)];
    expect(about("widgets", rules({ handlers }))).toEqual([
      "get, list, watch widgets (example.com) cluster-wide",
      "patch widgets (example.com) in namespace a",
    ]);
  });

  test("Events about cluster-scoped objects go to the default namespace", () => {
    const handlers = [reconcile({}, kind("v1", "Node", { namespaced: false }))];
    expect(rules({ handlers, namespaces: ["a*"] })).toEqual([
      "get, list, watch nodes cluster-wide",
      "create, patch events in namespace default",
    ]);
  });

  test("Leases are needed only with coordination, and only in their namespace", () => {
    expect(rules({})).toEqual([]);
    expect(rules({ coordination: "leader" })).toEqual([
      expect.stringMatching(/ leases .* in namespace home$/),
    ]);
    expect(rules({ coordination: { mode: "sharded", namespace: "locks" } })).toEqual([
      expect.stringMatching(/delete.* leases .* in namespace locks$/),
    ]);
  });
});

describe("declared permissions", () => {
  test("follow the operator's namespaces unless they name their own", () => {
    const permissions = [
      { kind: Secret, verbs: ["get"], names: ["ca"], namespaces: "own" },
      { kind: Widget, subresource: "scale", verbs: ["patch"] },
      { kind: ConfigMap, verbs: ["get"], namespaces: ["*"] },
      { apiGroup: "metrics.k8s.io", resource: "nodes", namespaced: false, verbs: ["list"] },
      { apiGroup: "", resource: "pods", subresource: "log", verbs: ["get"] },
    ];
    expect(rules({ namespaces: ["a"], permissions })).toEqual([
      "get configmaps cluster-wide",
      "list nodes (metrics.k8s.io) cluster-wide",
      "get pods/log in namespace a",
      "patch widgets/scale (example.com) in namespace a",
      "get secrets named ca in namespace home",
    ]);
  });

  test.each([
    [{ kind: "Secret", verbs: ["get"] }, "permissions[0] needs a generated class"],
    [{ resource: "pods", verbs: ["get"] }, "permissions[0] needs a generated class"],
    [{ kind: Secret, verbs: "get" }, "permissions[0].verbs must list verbs"],
    [{ kind: Secret, verbs: ["get"], names: [] }, "permissions[0].names must list names"],
    [{ kind: Secret, verbs: ["get"], names: [undefined] }, "permissions[0].names must list names"],
    [{ kind: Secret, verbs: ["get"], namespaces: "shop" }, "permissions[0].namespaces must list"],
  ])("a mistake is refused, not widened: %j", (permission, message) => {
    expect(() => operatorOf({ permissions: [permission] })).toThrow(message);
  });
});

test("simplifying rules neither adds a right nor loses one", () => {
  const rule = fc.record({
    apiGroup: fc.constantFrom("", "apps"),
    resource: fc.constantFrom("pods", "pods/status"),
    verbs: fc.subarray(["get", "patch"]),
    name: fc.constantFrom(undefined, "x", "y"),
    namespace: fc.constantFrom(undefined, "a", "b"),
  });
  const grants = (all: Rule[]) => (asked: Rule) =>
    all.some(
      ({ apiGroup, resource, verbs, name = asked.name, namespace = asked.namespace }) =>
        [apiGroup, resource, name, namespace].join() ===
          [asked.apiGroup, asked.resource, asked.name, asked.namespace].join() &&
        verbs.includes(asked.verbs[0]!),
    );
  const sameRights = (given: Rule[]) =>
    singleVerbs(given).every(grants(simplify(given))) && singleVerbs(simplify(given)).every(grants(given));
  fc.assert(fc.property(fc.array(rule, { maxLength: 12 }), sameRights), { seed: 1 });
});
