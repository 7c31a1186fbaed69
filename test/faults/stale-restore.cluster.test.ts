import { once } from "node:events";
import { cp, rename, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Client, Operator } from "crdkit";
import { ConfigMap } from "crdkit/k8s";
import { expect, onTestFinished, test } from "vitest";
import { findBinaries } from "../../src/testing/control-plane/binaries.js";
import { installCrds } from "../../src/testing/control-plane/crds.js";
import { Servers } from "../../src/testing/control-plane/servers.js";
import { tetheredDirectory } from "../../src/testing/tether.js";
import { describeCluster } from "../support/cluster.js";
import { testKind } from "../support/kinds.js";
import { recordLogs } from "../support/logs.js";
import { configMap, uids } from "./support.js";

const Widget = testKind("stale-restore.faults.test");
const namespace = "default";

/** A control plane whose etcd can be copied, and later put back. */
async function restorablePlane() {
  const directory = await tetheredDirectory(join(tmpdir(), "crdkit-restore-"));
  const servers = new Servers(await findBinaries({}), directory.path);
  const client = new Client({ kubeConfig: servers.kubeConfig });
  onTestFinished(() => Promise.all([client.close(), servers.stop()]).then(() => directory.remove()));
  await servers.start();
  await installCrds(client, Widget.crd);
  const snapshot = join(directory.path, "snapshot");
  return {
    client,
    kubeConfig: servers.kubeConfig,
    backUp: () => servers.restartEtcd((data) => cp(data, snapshot, { recursive: true })),
    async restore() {
      await servers.stopApiServer();
      await servers.restartEtcd((data) => rm(data, { recursive: true }).then(() => rename(snapshot, data)));
      await servers.startApiServer();
    },
  };
}

describeCluster("after etcd is restored from a snapshot", () => {
  test("the operator lists again by itself, and handles the objects as they are now", async () => {
    const { client, kubeConfig, backUp, restore } = await restorablePlane();
    const ref = (name: string) => ({ name, namespace });
    const create = (name: string) => client.create(Widget, { metadata: ref(name), spec: { size: 1 } });
    const statuses = async () => {
      const objects: any[] = await client.list(Widget, { namespace });
      return Object.fromEntries(objects.map(({ metadata, status }) => [metadata.name, status]));
    };
    const handled = (count: number) => ({ a: "created", count });
    const stalls = new Set<string>();
    const operator = new Operator({
      name: "test.example.com",
      handlers: [
        Widget.onCreate({ into: "a" }, () => "created"),
        Widget.reconcile({ into: "count", owns: [ConfigMap] }, async ({ object, apply, signal }) => {
          await apply(configMap(object.metadata.name));
          // A run that began before the restore ends after it, with a result that the old history had stored.
          if (stalls.delete(object.metadata.name)) await once(signal, "abort");
          return object.spec.size;
        }),
      ],
      namespaces: [namespace],
      kubeConfig,
      logger: recordLogs().logger,
    });
    onTestFinished(() => operator.stop());
    await create("changed");
    await create("deleted");
    await backUp();

    await operator.start();
    await create("added");
    await client.delete(Widget, ref("deleted"));
    // The restored server must not get past the operator's resource version by itself.
    for (let size = 2; size <= 60; size++) await client.patch(Widget, ref("changed"), { spec: { size } });
    await expect.poll(statuses).toEqual({ added: handled(1), changed: handled(60) });

    stalls.add("changed");
    operator.trigger(Widget, ref("changed"));
    await expect.poll(() => stalls.size).toBe(0);
    await restore();
    await create("later");
    await expect.poll(statuses).toEqual({ changed: handled(1), deleted: handled(1), later: handled(1) });
    const children = Object.keys(await uids(ConfigMap, namespace, client));
    expect(children).toEqual(expect.arrayContaining(["changed", "deleted", "later"]));
  });
});
