import { jsonEqual } from "../base/json.js";
import { checkOptions } from "../base/options.js";
import type { Cache } from "../cache/cache.js";
import { Holder } from "../cache/loaded.js";
import { allNamespaces, Reader, type Store, type StoreChange, type Subscriptions } from "../cache/store.js";
import { fingerprint } from "../core/inputs.js";
import { keysOfParent } from "../core/ownership.js";
import { withSpec } from "../core/spec.js";
import type { AnyReads, Definition } from "../handlers/definition.js";
import { PermanentError, TemporaryError } from "../handlers/errors.js";
import type { Index } from "../handlers/indices.js";
import type { ListFilter } from "../handlers/run-context.js";
import { kindId } from "../handlers/scope.js";
import { objectKey, sameExceptStatus, statusOf } from "../schema/content.js";
import type { Kind } from "../schema/kind.js";
import { matchesLabels } from "../schema/labels.js";
import type { Ref, Stored } from "../schema/object.js";
import type { Sources } from "./sources.js";

/** Who asks: the handler's `when`, the handler itself, or the engine for all of the object's children. */
export type Purpose = "filter" | "run" | "children";

/** One read as data, so that it can be stored and asked again. It names a kind by its id. */
export type Question =
  | readonly ["get", string, Ref]
  | readonly ["list", string, ListFilter]
  | readonly ["children" | "installed", string]
  | readonly ["lookup", Index | string, string];

export type Answer = Parameters<typeof fingerprint>[0];

/** The object on whose behalf the reads are made. Its own writes are no news to it. */
export interface ReadOwner {
  readonly object: Stored;
  readonly services: { readonly cache: Cache; readonly sources: Sources };
  readChanged(handler: Definition, purpose: Purpose, store: Store, change: StoreChange): void;
}

/** The functions that handlers call, each of which asks a question. */
export function readFunctions(ask: (question: Question) => Answer): AnyReads {
  return {
    get: (kind: Kind, { name, namespace }: Ref) => ask(["get", kindId(kind), { name, namespace }]),
    list: (kind: Kind, filter: ListFilter = {}) => {
      // A misspelt filter would select everything.
      checkOptions("list", filter, { labels: true, namespace: true });
      return ask(["list", kindId(kind), filter]);
    },
    children: (kind: Kind) => ask(["children", kindId(kind)]),
    installed: (kind: Kind) => ask(["installed", kindId(kind)]),
    lookup: (index: Index, key: string) => ask(["lookup", index, key]),
  } as AnyReads;
}

/** What one handler has read for one object, and what has become of it since. */
export class Reads {
  /** Something that the latest run read has changed, other than through its own `apply`. */
  moved = false;
  /** The objects that someone else has rewritten since the latest run read them. */
  private rewritten: Set<string> | undefined;
  /** Keeps what the latest run has loaded. */
  private holder: Holder | undefined;
  private readonly readers: Partial<Record<Purpose, Reader>> = {};

  constructor(
    private readonly owner: ReadOwner,
    private readonly handler: Definition,
  ) {}

  /** What the latest run, or the latest evaluation of `when`, asked for. */
  of(purpose: Purpose): Reader["reads"] {
    return this.readers[purpose]?.reads ?? [];
  }

  wasRewritten({ descriptor }: Store, ref: Ref): boolean {
    return this.rewritten?.has(`${descriptor.kind} ${objectKey(ref)}`) ?? false;
  }

  clear(...purposes: readonly Purpose[]): void {
    for (const purpose of purposes) this.readers[purpose]?.clear();
    if (!purposes.includes("run")) return;
    this.moved = false;
    this.rewritten = undefined;
    this.holder?.release();
  }

  /** Forgets the latest run's reads. What it has loaded stays until the result is released, for the next to use. */
  beginRun(): Holder | undefined {
    const { holder } = this;
    this.holder = undefined;
    this.clear("run");
    return holder;
  }

  /** The whole object from the first of the stores that has it. This alone does not track it. */
  async load(stores: readonly Store[], ref: Ref, keep: boolean): Promise<Stored | undefined> {
    const store = stores.find((one) => one.read(ref)) ?? stores.at(-1)!;
    const holder = keep ? (this.holder ??= new Holder()) : new Holder();
    try {
      return await this.owner.services.cache.load(store, ref, holder);
    } finally {
      if (!keep) holder.release();
    }
  }

  /** Owning a kind is a standing read of its children, however they are made. */
  trackChildren(): void {
    const { services, object } = this.owner;
    for (const store of services.sources.of(this.handler, "owns"))
      for (const key of keysOfParent(object))
        this.reader("children").track(services.sources.children(store).subscriptions, key);
  }

  /** Without a purpose the read is not tracked. */
  ask(question: Question, purpose: Purpose | undefined): Answer {
    const answer = this.answer(question, purpose && this.reader(purpose));
    for (const object of purpose === "run" && this.rewritten ? [answer].flat() : [])
      if (typeof object === "object") this.rewritten?.delete(`${object.kind} ${objectKey(object.metadata)}`);
    return answer;
  }

  private answer(question: Question, reader: Reader | undefined): Answer {
    const { object, services } = this.owner;
    const { sources } = services;
    const declared =
      question[0] === "lookup"
        ? [sources.view(question[1]).subscriptions.store]
        : sources.ofKind(this.handler, question[0] === "children" ? "owns" : "reads", question[1]);
    const stores = declared.filter((store) => store.isInstalled(reader));
    const { descriptor } = declared[0]!;
    switch (question[0]) {
      case "installed":
        return stores.length > 0;
      case "lookup":
        return stores
          .flatMap(() => sources.view(question[1]).read(question[2], reader))
          .map((found) => withSpec(descriptor, found));
      case "children":
        return merged(
          stores.flatMap((store) =>
            keysOfParent(object).map((key) => sources.children(store).read(key, reader)),
          ),
        );
      case "list": {
        const { labels, namespace = object.metadata.namespace } = question[2];
        const key = (descriptor.namespaced && namespace) || allNamespaces;
        for (const store of stores) reader?.select(store.byNamespace().subscriptions, labels);
        const found = merged(stores.map((store) => store.byNamespace().read(key, reader)));
        if (key !== allNamespaces) this.requireListed(stores, key, `list ${descriptor.plural}`);
        return labels ? found.filter(({ metadata }) => matchesLabels(labels, metadata.labels)) : found;
      }
      case "get": {
        const { name, namespace = object.metadata.namespace } = question[2];
        // A cluster-scoped object has no namespace to lend, and the read would miss for ever.
        if (descriptor.namespaced && !namespace)
          throw new PermanentError(`cannot get a ${descriptor.kind}: the ref needs a namespace`);
        const found = stores.map((store) => store.read({ name, namespace }, reader)).find((one) => one);
        if (!found) this.requireListed(stores, namespace, `get ${descriptor.kind} "${name}"`);
        return found;
      }
    }
  }

  /** A namespace that cannot be listed does not hold up objects in others, unless they look into it. */
  private requireListed(stores: readonly Store[], namespace: string | undefined, action: string): void {
    const feed = stores
      .map((store) => this.owner.services.cache.watches.feedOf(store, namespace))
      .find((one) => one?.hasListed === false);
    if (feed) throw new TemporaryError(`cannot ${action}: ${feed.name} have not been listed`);
  }

  private reader(purpose: Purpose): Reader {
    return (this.readers[purpose] ??= new Reader((change, through) =>
      this.changed(purpose, through, change),
    ));
  }

  private changed(purpose: Purpose, { store }: Subscriptions, change: StoreChange): void {
    const { key, before, after, writer } = change;
    if (writer === this.owner) return;
    if (writer === this) {
      // A child that came or went, or a status that moved meanwhile, is news even to the handler that wrote it.
      if (purpose !== "filter" && before && after && jsonEqual(statusOf(before), statusOf(after))) return;
    } else if (purpose === "run") {
      this.moved = true;
      if (after && writer !== "client" && (store.loaded || !sameExceptStatus(before, after)))
        (this.rewritten ??= new Set()).add(`${store.descriptor.kind} ${key}`);
    }
    this.owner.readChanged(this.handler, purpose, store, change);
  }
}

/** Sorted lists as one, with each object once, though scopes may overlap. */
function merged(lists: readonly (readonly Stored[])[]): readonly Stored[] {
  const filled = lists.filter((list) => list.length > 0);
  if (filled.length < 2) return filled[0] ?? [];
  const byKey = new Map(filled.flat().map((object) => [objectKey(object.metadata), object]));
  return [...byKey.keys()].sort().map((key) => byKey.get(key)!);
}
