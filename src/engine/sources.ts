import { canonicalJson } from "../base/json.js";
import type { Logger } from "../base/logger.js";
import { toError } from "../base/to-error.js";
import type { Cache } from "../cache/cache.js";
import type { Store, View } from "../cache/store.js";
import { lacksSpec, withSpec } from "../core/spec.js";
import type { Definition } from "../handlers/definition.js";
import { PermanentError } from "../handlers/errors.js";
import type { Index } from "../handlers/indices.js";
import { kindId, narrow, scopeOf, type Scope } from "../handlers/scope.js";
import type { Kind } from "../schema/kind.js";
import type { Stored } from "../schema/object.js";

type Named = Pick<Kind, "apiVersion" | "kind">;

/** Decides what is watched, and which store answers each read. */
export class Sources {
  private readonly indices = new Map<Index, View>();
  private readonly declared = new Map<Definition, Record<"owns" | "reads", readonly Store[]>>();

  /** @param scope The operator's own, which `Kind.where` narrows. */
  constructor(
    private readonly cache: Cache,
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
  declare(handlers: readonly Definition[]): { handled: Store; all: ReadonlySet<Store> } {
    const handled = this.cache.store(handlers[0]!.kind["~descriptor"], watchedScope(this.scope, handlers));
    const storesOf = (kinds: readonly Kind[]): Store[] => [...new Set(kinds.map((kind) => this.store(kind)))];
    for (const handler of handlers) {
      const owns = storesOf(handler.owns);
      for (const store of owns) store.children();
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

  /** A kind has several stores if it is declared with several scopes. */
  ofKind(handler: Definition, option: "owns" | "reads", kind: Named): readonly Store[] {
    const id = kindId(kind);
    const stores = this.of(handler, option).filter(({ descriptor }) => kindId(descriptor) === id);
    if (stores.length > 0) return stores;
    throw new PermanentError(`${kind.kind} is not declared: add it to this handler's ${option}`);
  }

  view(index: Index): View {
    const view = this.indices.get(index);
    if (!view) throw new PermanentError(`index "${index.id}" is not known: add it to the operator's indices`);
    return view;
  }

  private store(kind: Kind): Store {
    return this.cache.store(kind["~descriptor"], this.scopeOf(kind));
  }
}

/**
 * One store serves all handlers of a kind, so it covers each one's scope. Leaving a label selector
 * looks like deletion, so a kind with a delete handler is watched without one.
 */
export function watchedScope(operatorScope: Scope, handlers: readonly Definition[]): Scope {
  const scopes = handlers.map(({ kind }) => narrow(operatorScope, scopeOf(kind)));
  const shared = (part: keyof Scope): boolean =>
    new Set(scopes.map((s) => canonicalJson(s[part]))).size === 1;
  const labels = shared("labels") && handlers.every(({ type }) => type !== "onDelete") && scopes[0]!.labels;
  const patterns = [...new Set(scopes.flatMap(({ namespaces }) => namespaces ?? []))];
  // An exclusion would reach into the other handlers' namespaces.
  const joinable = shared("namespaces") || !patterns.some((pattern) => pattern.startsWith("!"));
  const narrowed = joinable && scopes.every(({ namespaces }) => namespaces);
  return { ...(labels && { labels }), ...(narrowed && { namespaces: patterns }) };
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
