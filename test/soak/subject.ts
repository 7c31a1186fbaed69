import { setTimeout as sleep } from "node:timers/promises";
import { ConfigMap, Secret } from "crdkit/k8s";
import { testKind } from "../support/kinds.js";

export const operatorName = "soak.example.com";
export const finalizer = `${operatorName}/finalizer`;
export const stateKey = `${operatorName}/crdkit-state`;
export const Widget = testKind("soak.test");

/**
 * The operator under test. Each result says what it was computed from, so a lost or misplaced one shows.
 * `note` is told `+uid` when something is made outside the cluster, and `-uid` when that is cleaned up.
 */
export function soakHandlers(note: (line: string) => void): any[] {
  const work = (signal: AbortSignal) => sleep(Math.random() * 40, undefined, { signal });
  const made = Widget.onCreate({ into: "a" }, async ({ object: { metadata }, signal }) => {
    note(`+${metadata.uid}`);
    await work(signal);
    return metadata.uid;
  });
  const ready = Widget.reconcile(
    { id: "ready", after: [made], reads: [ConfigMap] },
    async ({ object, get, signal }) => {
      const settings = get(ConfigMap, { name: object.spec.ref });
      await work(signal);
      return Widget.status()
        .set("count", object.spec.size)
        .set("b", settings.data.value)
        .setCondition({ type: "Ready", status: "True", message: object.metadata.uid });
    },
  );
  const resized = Widget.onUpdate({ into: "c", field: "spec.size" }, ({ object }) =>
    String(object.spec.size),
  );
  const cleaned = Widget.onDelete({ id: "cleaned" }, async ({ object, signal }) => {
    await work(signal);
    note(`-${object.metadata.uid}`);
  });
  return [made, ready, resized, cleaned];
}

/** With the parent's uid in it, so that a namesake adopts nothing and each child has one parent to be judged by. */
export function childName(parent: string, name: string): string {
  return `${parent}.${name}`;
}

export function parseChildName(text: string) {
  const [parent, name] = text.split(".");
  return { parent, name };
}

/** A widget with `names` has a child for each, and a disk in the service at `url`. */
export function ownerHandlers(url: string): any[] {
  const common = {
    when: ({ object }) => object.spec.names !== undefined,
    backoff: { initial: 500, max: "2s" },
  };
  const children = Widget.reconcile(
    { ...common, id: "children", owns: [Secret], prune: true },
    async ({ object: { metadata, spec }, apply }) => {
      for (const name of spec.names) {
        const data = name === "main" ? { size: btoa(spec.size) } : { name: btoa(name) };
        await apply(new Secret({ metadata: { name: childName(metadata.uid, name) }, data }));
      }
    },
  );
  const call = async (method: string, { object, signal, observed = "" }) => {
    const reply = await fetch(`${url}/${object.metadata.uid}/${observed}`, { method, signal });
    const answer = await reply.json();
    if (!reply.ok) throw new Error(`the disk service answered ${method} with ${reply.status}`);
    return answer;
  };
  const disk = Widget.external(
    { ...common, id: "disk", creationGrace: "10s", observe: (context) => call("GET", context) },
    {
      create: (context) => call("POST", context),
      delete: (context) => call("DELETE", context),
      status: () => Widget.status().setCondition({ type: "Disk", status: "True" }),
    },
  );
  return [children, disk];
}
