import type { Scope } from "../handlers/scope.js";
import { objectKey, sameContent } from "../schema/content.js";
import type { Descriptor } from "../schema/kind.js";
import { matchesLabels, type LabelFilter } from "../schema/labels.js";
import type { Ref, Stored } from "../schema/object.js";
import { LoadedObjects } from "./loaded.js";

export const allNamespaces = "*";

/** Who in this process made a change: a call to `client`, or the part of the engine that names itself. */
export type Writer = "client" | object;

/** An object was added, replaced (perhaps by one with another uid) or removed. */
export interface StoreChange {
  readonly key: string;
  readonly before: Stored | undefined;
  readonly after: Stored | undefined;
  /** Undefined if the server reported it. */
  readonly writer: Writer | undefined;
}

/** How a store differs from one that has all that its scope selects, whole. */
export interface StoreOptions {
  /** It has only metadata, and `loaded` has the objects that are asked for. */
  readonly onDemand?: boolean;
  /** Objects do not leave it when they stop matching its labels, and those with one of these finalizers are in it. */
  readonly stickyFinalizers?: readonly string[] | undefined;
}

/** The latest known objects of one kind within one scope, and who has read which of them. */
export class Store {
  readonly objects = new Map<string, Stored>();
  readonly loaded: LoadedObjects | undefined;
  readonly stickyFinalizers: StoreOptions["stickyFinalizers"];
  /** Set if it keeps only some of what is watched. After a change to that, it must be listed again. */
  keeps: ((object: Stored) => boolean) | undefined;
  private readonly views: View[] = [];
  private readonly byName = new Subscriptions(this, "name");
  private readonly presence = new Subscriptions(this, "presence");
  private namespaces: View | undefined;
  private installed = true;

  constructor(
    readonly descriptor: Descriptor,
    readonly scope: Scope,
    /** Whether all who use it can do without the kind. */
    public optional = false,
    { onDemand, stickyFinalizers }: StoreOptions = {},
  ) {
    this.loaded = onDemand ? new LoadedObjects() : undefined;
    this.stickyFinalizers = stickyFinalizers;
  }

  /** Whether a list would find the object for this store. */
  selects({ metadata }: Stored): boolean {
    return (
      matchesLabels(this.scope.labels, metadata.labels) ||
      (this.stickyFinalizers?.some((name) => metadata.finalizers?.includes(name)) ?? false)
    );
  }

  /** Whether someone would be woken by a change to the object. */
  isRead(key: string): boolean {
    return this.byName.readers.has(key) || this.views.some((view) => view.isRead(key));
  }

  addView(keysOf: (object: Stored) => readonly string[], by: Subscriptions["by"] = "index"): View {
    const view = new View(new Subscriptions(this, by), keysOf);
    for (const [key, object] of this.objects) view.update(key, object);
    this.views.push(view);
    return view;
  }

  /** The objects under their namespace, and all of them under `allNamespaces`. */
  byNamespace(): View {
    return (this.namespaces ??= this.addView(({ metadata: { namespace } }) =>
      namespace ? [allNamespaces, namespace] : [allNamespaces],
    ));
  }

  /** False only for an optional kind that the server does not serve. What is still cached of it must not be read. */
  isInstalled(reader?: Reader): boolean {
    if (this.optional) reader?.track(this.presence, "");
    return this.installed;
  }

  setInstalled(installed: boolean): void {
    if (!this.optional || installed === this.installed) return;
    this.installed = installed;
    for (const reader of this.presence.readers.get("") ?? [])
      reader.onChange({ key: "", before: undefined, after: undefined, writer: undefined }, this.presence);
  }

  keyOf(ref: Ref): string {
    return this.descriptor.namespaced ? objectKey(ref) : ref.name;
  }

  refOf(key: string): Ref {
    const slash = this.descriptor.namespaced ? key.indexOf("/") : -1;
    return slash < 0 ? { name: key } : { namespace: key.slice(0, slash), name: key.slice(slash + 1) };
  }

  read(ref: Ref, reader?: Reader): Stored | undefined {
    const key = this.keyOf(ref);
    reader?.track(this.byName, key);
    return this.objects.get(key);
  }

  /** Makes a change, and tells those who read the object, if its content has changed. */
  apply(change: StoreChange): void {
    const { key, before, after } = change;
    if (after) this.objects.set(key, after);
    else this.objects.delete(key);

    const touched = this.views.flatMap((view) => view.update(key, after));
    if (this.byName.readers.has(key)) touched.push([this.byName, key]);
    // Metadata does not show what a new version has changed.
    if (touched.length === 0 || (!this.loaded && sameContent(before, after))) return;
    for (const [subscriptions, readKey] of touched)
      for (const reader of subscriptions.readers.get(readKey) ?? [])
        if (reader.caresFor(change, subscriptions)) reader.onChange(change, subscriptions);
  }
}

/** A store's objects, filed under keys: an index, children by their parent, or namespaces. */
export class View {
  private readonly members = new Map<string, Map<string, Stored>>();
  private readonly keysByObject = new Map<string, readonly string[]>();

  constructor(
    readonly subscriptions: Subscriptions,
    private readonly keysOf: (object: Stored) => readonly string[],
  ) {}

  /** Sorted, so that a result built from it does not depend on the order of events. */
  read(key: string, reader?: Reader): Stored[] {
    reader?.track(this.subscriptions, key);
    const entries = [...(this.members.get(key) ?? [])];
    return entries.sort(([a], [b]) => (a < b ? -1 : 1)).map(([, object]) => object);
  }

  isRead(objectKey: string): boolean {
    return this.keysByObject.get(objectKey)?.some((key) => this.subscriptions.readers.has(key)) ?? false;
  }

  /** Files an object anew. Returns those of its old and new keys that someone has read. */
  update(objectKey: string, object: Stored | undefined): Read[] {
    const before = this.keysByObject.get(objectKey) ?? [];
    const after = object ? this.keysOf(object) : [];
    for (const key of before) {
      const members = this.members.get(key);
      members?.delete(objectKey);
      if (members?.size === 0) this.members.delete(key);
    }
    if (object && after.length > 0) {
      this.keysByObject.set(objectKey, after);
      for (const key of after) {
        this.members.set(key, (this.members.get(key) ?? new Map<string, Stored>()).set(objectKey, object));
      }
    } else {
      this.keysByObject.delete(objectKey);
    }
    const read = [...new Set([...before, ...after])].filter((key) => this.subscriptions.readers.has(key));
    return read.map((key) => [this.subscriptions, key]);
  }
}

/** Who is waiting for the answer under each key to change, for one way of reading a store. */
export class Subscriptions {
  readonly readers = new Map<string, Set<Reader>>();

  constructor(
    readonly store: Store,
    readonly by: "name" | "parent" | "index" | "presence",
  ) {}
}

export type Read = readonly [Subscriptions, key: string];

/** The tracked reads of one evaluation of one handler. */
export class Reader {
  reads: Read[] = [];
  /** The labels that each of its lists asked for. Other objects in those namespaces do not concern it. */
  private selectors: Map<Subscriptions, Map<string, LabelFilter>> | undefined;

  constructor(readonly onChange: (change: StoreChange, through: Subscriptions) => void) {}

  track(subscriptions: Subscriptions, key: string): void {
    let readers = subscriptions.readers.get(key);
    if (!readers) subscriptions.readers.set(key, (readers = new Set()));
    if (readers.has(this)) return;
    readers.add(this);
    this.reads.push([subscriptions, key]);
  }

  select(subscriptions: Subscriptions, labels: LabelFilter = {}): void {
    const known = this.selectors?.get(subscriptions) ?? new Map<string, LabelFilter>();
    (this.selectors ??= new Map()).set(subscriptions, known.set(JSON.stringify(labels), labels));
  }

  caresFor({ before, after }: StoreChange, subscriptions: Subscriptions): boolean {
    const selectors = this.selectors?.get(subscriptions);
    const selects = (labels: LabelFilter): boolean =>
      [before, after].some((object) => object && matchesLabels(labels, object.metadata.labels));
    return !selectors || [...selectors.values()].some(selects);
  }

  clear(): void {
    this.selectors = undefined;
    for (const [{ readers }, key] of this.reads) {
      readers.get(key)?.delete(this);
      if (readers.get(key)?.size === 0) readers.delete(key);
    }
    this.reads = [];
  }
}
