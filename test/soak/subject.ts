import { setTimeout as sleep } from "node:timers/promises";
import { ConfigMap } from "crdkit/k8s";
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
