import assert from "node:assert/strict";
import { test } from "node:test";
import { runHandlers } from "crdkit/testing";
import { Greeting } from "../generated/__MODULE__";
import operator from "../src/operator.js";

// runHandlers needs no cluster. For a real API server, use startControlPlane from crdkit/testing.
test("a Greeting gets its message and a ConfigMap", async () => {
  const greeting = new Greeting({ metadata: { name: "world" }, spec: { to: "world" } });

  const { status, children, failures } = await runHandlers(operator, greeting);

  assert.deepEqual(failures, []);
  assert.equal(status?.message, "Hello, world!");
  assert.deepEqual(
    children.map(({ kind, metadata }) => [kind, metadata.name]),
    [["ConfigMap", "world"]],
  );
});
