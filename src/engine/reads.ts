import { jsonEqual } from "../base/json.js";
import type { Cache } from "../cache/cache.js";
import { Reader, type Store, type StoreChange } from "../cache/store.js";
import { withSpec } from "../core/spec.js";
import type { AnyReads, Definition } from "../handlers/definition.js";
import { PermanentError, TemporaryError } from "../handlers/errors.js";
import type { Index } from "../handlers/indices.js";
import { objectKey, sameExceptStatus, statusOf } from "../schema/content.js";
import type { Kind } from "../schema/kind.js";
import type { Ref, Stored } from "../schema/object.js";
import type { Sources } from "./sources.js";

/** Who asks: the handler's `when`, the handler itself, or the engine for all of the object's children. */
export type Purpose = "filter" | "run" | "children";

/** The object on whose behalf the reads are made. Its own writes are no news to it. */
export interface ReadOwner {
  readonly object: Stored;
  readonly services: { readonly cache: Cache; readonly sources: Sources };
  readChanged(handler: Definition, purpose: Purpose, store: Store, change: StoreChange): void;
}

/** What one handler has read for one object, and what has become of it since. */
export class Reads {
  /** Something that the latest run read has changed, other than through its own `apply`. */
  moved = false;
  /** The objects that someone else has rewritten since the latest run read them. */
  private rewritten: Set<string> | undefined;
  private readonly readers: Partial<Record<Purpose, Reader>> = {};

  constructor(
    private readonly owner: ReadOwner,
    private readonly handler: Definition,
  ) {}

  /** What the latest run asked for itself. */
  get ofRun(): Reader["reads"] {
    return this.readers.run?.reads ?? [];
  }

  wasRewritten({ descriptor }: Store, ref: Ref): boolean {
    return this.rewritten?.has(`${descriptor.kind} ${objectKey(ref)}`) ?? false;
  }

  clear(...purposes: readonly Purpose[]): void {
    for (const purpose of purposes) this.readers[purpose]?.clear();
    if (!purposes.includes("run")) return;
    this.moved = false;
    this.rewritten = undefined;
  }

  /** Owning a kind is a standing read of its children, however they are made. */
  trackChildren(): void {
    const { services, object } = this.owner;
    for (const store of services.sources.of(this.handler, "owns"))
      this.reader("children").track(store.children().subscriptions, object.metadata.uid);
  }

  /** `get`, `children` and `lookup`. They are tracked for as long as `isOver` is false. */
  functions(purpose: Purpose, isOver = (): boolean => false): AnyReads {
    const { owner, handler } = this;
    const { sources } = owner.services;
    const reader = (): Reader | undefined => (isOver() ? undefined : this.reader(purpose));
    const seen = (object: Stored): Stored => {
      if (purpose === "run") this.rewritten?.delete(`${object.kind} ${objectKey(object.metadata)}`);
      return object;
    };
    return {
      lookup: (index: Index, key: string) =>
        sources
          .view(index)
          .read(key, reader())
          .map((object) => withSpec(index.kind["~descriptor"], seen(object))),
      children: (kind: Kind) =>
        childrenIn(sources.ofKind(handler, "owns", kind), owner.object, reader()).map(seen),
      get: (kind: Kind, ref: Ref) => {
        const object = this.get(kind, ref, reader());
        return object && seen(object);
      },
    } as AnyReads;
  }

  private get(
    kind: Kind,
    { name, namespace = this.owner.object.metadata.namespace }: Ref,
    reader?: Reader,
  ): Stored | undefined {
    const { cache, sources } = this.owner.services;
    const stores = sources.ofKind(this.handler, "reads", kind);
    // A cluster-scoped object has no namespace to lend, and the read would miss for ever.
    if (kind.namespaced && !namespace)
      throw new PermanentError(`cannot get a ${kind.kind}: the ref needs a namespace`);
    const found = stores.map((store) => store.read({ name, namespace }, reader)).find((object) => object);
    const unlisted =
      !found &&
      stores.map((store) => cache.feedOf(store, namespace)).find((feed) => feed?.hasListed === false);
    if (unlisted)
      throw new TemporaryError(`cannot get ${kind.kind} "${name}": ${unlisted.name} have not been listed`);
    return found;
  }

  private reader(purpose: Purpose): Reader {
    return (this.readers[purpose] ??= new Reader((change, { store }) =>
      this.changed(purpose, store, change),
    ));
  }

  private changed(purpose: Purpose, store: Store, change: StoreChange): void {
    const { key, before, after, writer } = change;
    if (writer === this.owner) return;
    if (writer === this) {
      // A child that came or went, or a status that moved meanwhile, is news even to the handler that wrote it.
      if (purpose !== "filter" && before && after && jsonEqual(statusOf(before), statusOf(after))) return;
    } else if (purpose === "run") {
      this.moved = true;
      if (after && writer !== "client" && !sameExceptStatus(before, after))
        (this.rewritten ??= new Set()).add(`${store.descriptor.kind} ${key}`);
    }
    this.owner.readChanged(this.handler, purpose, store, change);
  }
}

/** In the order of their keys, and each once, though scopes may overlap. */
export function childrenIn(stores: readonly Store[], { metadata }: Stored, reader?: Reader): Stored[] {
  const children = stores.flatMap((store) => store.children().read(metadata.uid, reader));
  if (stores.length === 1) return children;
  const byKey = new Map(children.map((child) => [objectKey(child.metadata), child]));
  return [...byKey.keys()].sort().map((key) => byKey.get(key)!);
}
