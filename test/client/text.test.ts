import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { LineSplitter } from "../../src/client/lines.js";
import { describeTarget, resourcePath, targetOf } from "../../src/client/paths.js";
import { withoutValues } from "../../src/client/redact.js";
import { labelSelector } from "../../src/schema/labels.js";

const pods = { apiVersion: "v1", plural: "pods", namespaced: true };
const roles = { apiVersion: "rbac.authorization.k8s.io/v1", plural: "clusterroles", namespaced: false };
const seeded = { seed: 1 };

describe("paths", () => {
  it("escape names, and leave the namespace out for a cluster-scoped kind", () => {
    expect(resourcePath(pods)).toBe("/api/v1/pods");
    expect(resourcePath(roles, { namespace: "a", name: "b?c#d" })).toBe(
      "/apis/rbac.authorization.k8s.io/v1/clusterroles/b%3Fc%23d",
    );
  });

  it.each(["", ".", "..", "a/b", "../secrets", "a%2Fb"])("refuse %j as a name or namespace", (text) => {
    expect(() => resourcePath(pods, { namespace: "a", name: text })).toThrow("is not a name");
    expect(() => resourcePath(pods, { namespace: text })).toThrow("is not a namespace");
  });

  it.each([
    ["GET", "/api/v1/namespaces", "list namespaces"],
    ["GET", "/api/v1/namespaces/a", "get namespaces a"],
    ["PUT", "/api/v1/namespaces/a/status", "update namespaces/status a"],
    ["DELETE", "/api/v1/namespaces/a/pods", "deletecollection pods in a"],
    ["PATCH", "/apis/apps/v1/namespaces/a/deployments/b/scale", "patch deployments/scale a/b"],
    ["GET", "/apis/apps/v1", "get /apis/apps/v1"],
  ])("read %s %s as %s", (method, path, description) => {
    expect(describeTarget(targetOf(method, path, false))).toBe(description);
  });
});

describe("label selectors", () => {
  it("are the same for equal filters", () => {
    expect(labelSelector({ b: ["2", "1"], a: false, c: true, d: "x" })).toBe("!a,b in (1,2),c,d=x");
  });

  it.each([{ a: "1,b=2" }, { a: ["1),b in (2"] }, { "!a": true }])(
    "refuse %j, which would be read as syntax",
    (filter) => {
      expect(() => labelSelector(filter as any)).toThrow("is not a label");
    },
  );
});

it("no quoted value survives in a server's message", () => {
  const value = fc.oneof(fc.string(), fc.jsonValue());
  fc.assert(
    fc.property(value, value, (first, second) => {
      const message = `[a: Invalid value: ${JSON.stringify(first)}: too long, b: Duplicate value: ${JSON.stringify(second)}, c: Required value]`;
      expect(withoutValues(message)).toBe(
        "[a: Invalid value: too long, b: Duplicate value, c: Required value]",
      );
    }),
    seeded,
  );
});

it("lines come out the same wherever the bytes are cut", () => {
  const line = fc.string({ unit: "grapheme" }).map((text) => text.replaceAll("\n", ""));
  fc.assert(
    fc.property(fc.array(line), fc.integer({ min: 1, max: 40 }), (lines, size) => {
      const bytes = Buffer.from(`${lines.map((text) => `${text}\n`).join("")}unfinished`);
      const splitter = new LineSplitter(20);
      const found = [];
      for (let at = 0; at < bytes.length; at += size)
        found.push(...splitter.push(bytes.subarray(at, at + size)));
      expect(found).toEqual(lines.map((text) => (Buffer.byteLength(text) > 20 ? undefined : text)));
    }),
    seeded,
  );
});
