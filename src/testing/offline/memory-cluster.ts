import { randomUUID } from "node:crypto";
import { jsonEqual, type JsonObject } from "../../base/json.js";
import type { Watch } from "../../cache/cache.js";
import { objectKey } from "../../cache/content.js";
import type { Client } from "../../client/client.js";
import type { Cluster } from "../../engine/cluster.js";
import type { EventDetails, EventInput } from "../../handlers/context.js";
import { inScope, kindId } from "../../handlers/scope.js";
import { withDefaults } from "../../schema/defaults.js";
import type { Descriptor } from "../../schema/kind.js";
import { applyMergePatch } from "../../schema/merge-patch.js";
import type { KubernetesObject, Stored } from "../../schema/object.js";

type Listener = (type: EventDetails["type"], object: Stored) => void;

/**
 * Holds objects for an engine that has no cluster. It stores what it is given and judges nothing, so it
 * shows what handlers do, not what an API server would.
 */
export class MemoryCluster implements Cluster {
  readonly objects = new Map<string, Stored>();
  readonly events: Required<EventInput>[] = [];
  private readonly listeners = new Set<Listener>();
  private readonly startedAt = new Date().toISOString().replace(/\.\d+/, "");
  private revision = 0;

  constructor(readonly client: Client) {}

  readonly watch: Watch = (kind, { namespace }, feed) => {
    const scope = { ...feed.store.scope, ...(namespace && { namespaces: [namespace] }) };
    const selected = (object: Stored): boolean => kindId(object) === kindId(kind) && inScope(scope, object);
    this.listeners.add((type, object) => selected(object) && feed.event(type, object));
    feed.listStarted();
    feed.listed([...this.objects.values()].filter(selected));
    feed.listEnded();
    feed.watching();
  };

  /** Adds or replaces an object, filling in the identity that the server would. */
  put(object: KubernetesObject): Stored {
    const key = keyOf(object);
    const { uid = randomUUID(), creationTimestamp = this.startedAt } = this.objects.get(key)?.metadata ?? {};
    const identity = { uid, creationTimestamp, generation: 1 };
    const metadata = { ...identity, ...object.metadata, resourceVersion: String(++this.revision) };
    const stored = { ...object, metadata } as Stored;
    const type = this.objects.has(key) ? "MODIFIED" : "ADDED";
    this.objects.set(key, stored);
    for (const listener of this.listeners) listener(type, stored);
    return stored;
  }

  find(object: KubernetesObject): Stored | undefined {
    return this.objects.get(keyOf(object));
  }

  update(
    kind: Descriptor,
    latest: Stored,
    change: (latest: Stored) => JsonObject | undefined,
  ): Promise<Stored> {
    const patch = change(latest);
    const patched = patch && (withDefaults(kind.schema, applyMergePatch(latest, patch)) as Stored);
    return Promise.resolve(patched ? this.put(patched) : latest);
  }

  apply(kind: Descriptor, object: KubernetesObject, manager: string): Promise<Stored> {
    const { status } = (this.find(object) ?? {}) as { status?: unknown };
    const metadata = { ...object.metadata, managedFields: [{ manager, operation: "Apply" }] };
    const applied = withDefaults(kind.schema, {
      ...(status !== undefined && { status }),
      ...object,
      metadata,
    });
    return Promise.resolve(this.put(applied));
  }

  delete(_kind: Descriptor, object: Stored): Promise<void> {
    if (this.objects.delete(keyOf(object)))
      for (const listener of this.listeners) listener("DELETED", object);
    return Promise.resolve();
  }

  postEvent(_object: Stored, { type = "Normal", reason, message }: EventInput): void {
    const event = { type, reason, message };
    if (!this.events.some((other) => jsonEqual(other, event))) this.events.push(event);
  }

  refresh(_kind: Descriptor, object: Stored): Promise<Stored | undefined> {
    return Promise.resolve(this.find(object));
  }

  hasStatusSubresource(): Promise<boolean> {
    return Promise.resolve(true);
  }

  servedSchema(): Promise<undefined> {
    return Promise.resolve(undefined);
  }

  forget(): void {}
}

function keyOf(object: KubernetesObject): string {
  const { name = "", namespace } = object.metadata;
  return `${kindId(object)} ${objectKey({ name, namespace })}`;
}
