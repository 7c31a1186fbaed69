import assert from "node:assert/strict";
import { test } from "node:test";
import { startControlPlane } from "crdkit/testing";
import { __IMPORT__ } from "../generated/__MODULE__";
import operator from "../src/operator.js";

// The first run installs etcd and kube-apiserver. To test without them, use runHandlers from crdkit/testing.
test("the operator starts with the rights in its manifests", { timeout: 600_000 }, async (t) => {
  const plane = await startControlPlane({ crds: "crds" });
  t.after(() => operator.stop().finally(() => plane.stop()));
  process.env.KUBECONFIG = await plane.kubeConfigForOperator(operator);

  await operator.start();

  assert.deepEqual(await operator.client.list(__CLASS__), []);
});
