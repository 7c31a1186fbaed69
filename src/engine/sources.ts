import { canonicalJson } from "../base/json.js";
import type { Logger } from "../base/logger.js";
import { toError } from "../base/to-error.js";
import type { Cache } from "../cache/cache.js";
import type { Store, View } from "../cache/store.js";
import { finalizerName } from "../core/annotation.js";
import { keysOfChild } from "../core/ownership.js";
import { lacksSpec, withSpec } from "../core/spec.js";
import type { Definition } from "../handlers/definition.js";
import { PermanentError } from "../handlers/errors.js";
import type { Index } from "../handlers/indices.js";
import { isOnDemand, isOptional, kindId, narrow, scopeOf, type Scope } from "../handlers/scope.js";
import type { Kind } from "../schema/kind.js";
import type { Stored } from "../schema/object.js";

/** Decides what is watched, and which store answers each read. */
export class Sources {
  private readonly indices = new Map<Index, View>();
  private readonly childViews = new Map<Store, View>();
  private readonly declared = new Map<Definition, Record<"owns" | "reads", readonly Store[]>>();

  /** @param scope The operator's own, which `Kind.where` narrows. */
  constructor(
    private readonly cache: Cache,
    private readonly operator: string,
    private readonly scope: Scope,
    indices: readonly Index[],
    log: Logger,
  ) {
    for (const index of indices)
      this.indices.set(
        index,
        this.store(index.kind).addView((object) => keysOf(index, object, log)),
      );
  }

  scopeOf(kind: Kind): Scope {
    return narrow(this.scope, scopeOf(kind));
  }

  /** Sets up the stores for all the handlers of one kind. `all` must be listed before any of them runs. */
  declare(
    handlers: readonly Definition[],
    formerFinalizers: readonly string[],
  ): { handled: Store; all: ReadonlySet<Store> } {
    const scope = watchedScope(this.scope, handlers);
    const isSticky = scope.labels && handlers.some(({ type }) => type === "onDelete");
    const handled = this.cache.store(
      handlers[0]!.kind["~descriptor"],
      scope,
      handlers.every(({ kind }) => isOptional(kind)),
      { stickyFinalizers: isSticky ? [finalizerName(this.operator), ...formerFinalizers] : undefined },
    );
    // A read takes the first store that has the object, so those that have it whole go first.
    const storesOf = (kinds: readonly Kind[]): Store[] =>
      [...new Set(kinds.map((kind) => this.store(kind)))].sort(
        (a, b) => Number(!b.loaded) - Number(!a.loaded),
      );
    for (const handler of handlers) {
      const owns = storesOf(handler.owns);
      this.declared.set(handler, { owns, reads: storesOf([...handler.reads, ...handler.owns]) });
    }
    const indexed = Array.from(this.indices.values(), ({ subscriptions }) => subscriptions.store);
    return {
      handled,
      all: new Set([handled, ...indexed, ...handlers.flatMap((one) => this.of(one, "reads"))]),
    };
  }

  /** The stores behind one of a handler's options. It may read what it owns. */
  of(handler: Definition, option: "owns" | "reads"): readonly Store[] {
    return this.declared.get(handler)![option];
  }

  /** Whether handlers or indices read the store, beyond each object's own handlers. */
  isShared(store: Store): boolean {
    return [...this.declared.values()].some(({ reads }) => reads.includes(store)) || this.isIndexed(store);
  }

  isIndexed(store: Store): boolean {
    return [...this.indices.values()].some(({ subscriptions }) => subscriptions.store === store);
  }

  /** A kind has several stores if it is declared with several scopes. */
  ofKind(handler: Definition, option: "owns" | "reads", id: string): readonly Store[] {
    const stores = this.of(handler, option).filter(({ descriptor }) => kindId(descriptor) === id);
    if (stores.length > 0) return stores;
    throw new PermanentError(`${id.split("/").at(-1)} is not declared: add it to this handler's ${option}`);
  }

  /** A store's objects by their parent. */
  children(store: Store): View {
    let view = this.childViews.get(store);
    if (!view)
      this.childViews.set(
        store,
        (view = store.addView((child) => keysOfChild(this.operator, child), "parent")),
      );
    return view;
  }

  /** A stored read names its index by id. */
  view(index: Index | string): View {
    const view =
      typeof index === "string"
        ? [...this.indices].find(([{ id }]) => id === index)?.[1]
        : this.indices.get(index);
    if (view) return view;
    const id = typeof index === "string" ? index : index.id;
    throw new PermanentError(`index "${id}" is not known: add it to the operator's indices`);
  }

  private store(kind: Kind): Store {
    return this.cache.store(kind["~descriptor"], this.scopeOf(kind), isOptional(kind), {
      onDemand: isOnDemand(kind),
    });
  }
}

/** One store serves all handlers of a kind, so it covers each one's scope. */
export function watchedScope(operatorScope: Scope, handlers: readonly Definition[]): Scope {
  const scopes = handlers.map(({ kind }) => narrow(operatorScope, scopeOf(kind)));
  const shared = (part: keyof Scope): boolean =>
    new Set(scopes.map((s) => canonicalJson(s[part]))).size === 1;
  const needsAll = handlers.some(actsUnmarked) || needsEarlierLife(handlers);
  const labels = shared("labels") && !needsAll && scopes[0]!.labels;
  const patterns = [...new Set(scopes.flatMap(({ namespaces }) => namespaces ?? []))];
  // An exclusion would reach into the other handlers' namespaces.
  const joinable = shared("namespaces") || !patterns.some((pattern) => pattern.startsWith("!"));
  const narrowed = joinable && scopes.every(({ namespaces }) => namespaces);
  return { ...(labels && { labels }), ...(narrowed && { namespaces: patterns }) };
}

/** Whether the handler has work for objects that have left a selector, and that no finalizer tells from all others. */
function actsUnmarked({ optional, variant, ownsElsewhere, kind }: Definition): boolean {
  return optional || (variant === "sweep" && !(ownsElsewhere.length > 0 && kind.namespaced));
}

/** Beside a delete handler, `onResume` and `onEvent` can tell an object that gains the labels from a new one. */
function needsEarlierLife(handlers: readonly Definition[]): boolean {
  const types = new Set(handlers.map(({ type }) => type));
  return types.has("onDelete") && (types.has("onResume") || types.has("onEvent"));
}

function keysOf(index: Index, stored: Stored, log: Logger): readonly string[] {
  const descriptor = index.kind["~descriptor"];
  const object = withSpec(descriptor, stored);
  try {
    return lacksSpec(descriptor, object) ? [] : [index["~key"](object) ?? []].flat();
  } catch (thrown) {
    const { namespace, name } = object.metadata;
    const fields = {
      index: index.id,
      kind: descriptor.kind,
      namespace,
      name,
      error: toError(thrown).message,
    };
    log.error(fields, "the index's key function threw, so the object is left out");
    return [];
  }
}
