import { randomUUID } from "node:crypto";
import { jsonEqual } from "../../base/json.js";
import type { Clock } from "../../base/timers.js";
import { namespaceDescriptor } from "../../cache/watches.js";
import type { Feed } from "../../cache/feed.js";
import type { Client } from "../../client/client.js";
import type { Reading, Selection } from "../../client/list.js";
import type { StatusChange } from "../../client/status.js";
import type { Change } from "../../client/write.js";
import type { Cluster } from "../../engine/cluster.js";
import type { EventDetails, EventInput } from "../../handlers/context.js";
import { kindId } from "../../handlers/scope.js";
import { objectKey } from "../../schema/content.js";
import { withDefaults } from "../../schema/defaults.js";
import type { Descriptor } from "../../schema/kind.js";
import { applyMergePatch } from "../../schema/merge-patch.js";
import type { KubernetesObject, Ref, Stored } from "../../schema/object.js";

type Listener = (type: EventDetails["type"], object: Stored) => void;

/**
 * Holds objects for an engine that has no cluster. It stores what it is given and judges nothing, so it
 * shows what handlers do, not what an API server would.
 */
export class MemoryCluster implements Cluster {
  readonly objects = new Map<string, Stored>();
  readonly events: Required<EventInput>[] = [];
  private readonly listeners = new Set<Listener>();
  /** Those that hold an object. Only globs see them, so a handler finds just the Namespaces that a test gives. */
  private readonly namespaces = new Map<string, Stored>();
  private namespaceFeed: Feed | undefined;
  private revision = 0;

  /** @param notInstalled The ids of the kinds that it does not serve. */
  constructor(
    readonly client: Client,
    private readonly clock: Clock,
    private readonly notInstalled: readonly string[],
  ) {}

  watch(kind: Descriptor, _selection: Selection, feed: Feed): { relist(): void } {
    if (this.notInstalled.includes(kindId(kind))) {
      feed.freshnessChanged("absent");
      return { relist: () => feed.abandonLists() };
    }
    const list = (objects: readonly Stored[]): void => {
      feed.listStarted();
      for (const object of objects) feed.event("ADDED", object);
      feed.listEnded(String(this.revision));
    };
    if (kind === namespaceDescriptor) {
      this.namespaceFeed = feed;
      list([...this.namespaces.values()]);
    } else {
      this.listeners.add((type, object) => feed.covers(object) && feed.event(type, object));
      list([...this.objects.values()].filter((object) => feed.covers(object)));
    }
    feed.freshnessChanged("fresh");
    feed.watching();
    // This watch never lags, so a new list finds nothing new.
    return { relist: () => list([]) };
  }

  read({ apiVersion, kind, namespaced }: Descriptor, { name, namespace }: Ref): Promise<Reading> {
    const object = this.find({
      apiVersion,
      kind,
      metadata: { name, ...(namespaced && namespace && { namespace }) },
    });
    return Promise.resolve({ object, version: String(this.revision) });
  }

  async get(kind: Descriptor, ref: Ref): Promise<Stored | undefined> {
    return (await this.read(kind, ref)).object;
  }

  /** The object with the identity that the server would fill in. */
  identified(object: KubernetesObject): Stored {
    const now = new Date(this.clock.now()).toISOString().replace(/\.\d+/, "");
    const { uid = randomUUID(), creationTimestamp = now } = this.find(object)?.metadata ?? {};
    const identity = { uid, creationTimestamp, generation: 1 };
    const metadata = { ...identity, ...object.metadata, resourceVersion: String(++this.revision) };
    return { ...object, metadata } as Stored;
  }

  addNamespaceOf({ metadata: { namespace: name } }: KubernetesObject): void {
    if (name === undefined || this.namespaces.has(name)) return;
    const namespace = this.identified({ apiVersion: "v1", kind: "Namespace", metadata: { name } });
    this.namespaces.set(name, namespace);
    this.namespaceFeed?.event("ADDED", namespace);
  }

  /** Adds or replaces an object. */
  put(object: KubernetesObject): Stored {
    this.addNamespaceOf(object);
    const key = keyOf(object);
    const stored = this.identified(object);
    const type = this.objects.has(key) ? "MODIFIED" : "ADDED";
    this.objects.set(key, stored);
    for (const listener of this.listeners) listener(type, stored);
    return stored;
  }

  find(object: KubernetesObject): Stored | undefined {
    return this.objects.get(keyOf(object));
  }

  updateStatus(kind: Descriptor, latest: Stored, change: StatusChange): Promise<Stored> {
    return this.update(kind, latest, (current) => change(current, true));
  }

  update(kind: Descriptor, latest: Stored, change: Change): Promise<Stored> {
    const patch = change(latest);
    const patched =
      patch && (withDefaults(kind.schema, applyMergePatch(latest, patch, kind.schema)) as Stored);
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

  delete(_kind: Descriptor, object: Stored): Promise<boolean> {
    const deleted = { ...object, metadata: { ...object.metadata, resourceVersion: String(++this.revision) } };
    const existed = this.objects.delete(keyOf(object));
    if (existed) for (const listener of this.listeners) listener("DELETED", deleted);
    return Promise.resolve(existed);
  }

  /** The manager is noted, since a mark from another namespace counts only beside one. */
  patch(_kind: Descriptor, object: Stored, patch: object, manager: string): Promise<Stored> {
    const patched = applyMergePatch(object, patch) as Stored;
    const { managedFields: earlier = [] } = patched.metadata;
    const isKnown = earlier.some((entry) => entry.manager === manager);
    const managedFields = isKnown ? earlier : [...earlier, { manager, operation: "Update" }];
    return Promise.resolve(this.put({ ...patched, metadata: { ...patched.metadata, managedFields } }));
  }

  wouldCreate(): Promise<boolean> {
    return Promise.resolve(true);
  }

  isTerminating(): Promise<boolean> {
    return Promise.resolve(false);
  }

  /** The label selector is left to the engine, which checks each child's mark anyway. */
  list(kind: Descriptor, { namespace }: Selection): Promise<Stored[]> {
    const isListed = (object: Stored): boolean =>
      kindId(object) === kindId(kind) && (!namespace || object.metadata.namespace === namespace);
    return Promise.resolve([...this.objects.values()].filter(isListed));
  }

  postEvent(_object: Stored, { type = "Normal", reason, message }: EventInput): void {
    const event = { type, reason, message };
    if (!this.events.some((other) => jsonEqual(other, event))) this.events.push(event);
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
