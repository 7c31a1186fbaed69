import { canonicalJson, valueAt } from "../base/json.js";
import { isOutage } from "../client/errors.js";
import { isStored } from "../client/list.js";
import { groupVersionOf, targetOf } from "../client/paths.js";
import type { ApiRequest } from "../client/request.js";
import { kindId, type Scope } from "../handlers/scope.js";
import { groupOf } from "../handlers/webhooks/define.js";
import { compareVersions } from "../schema/content.js";
import type { Descriptor } from "../schema/kind.js";
import type { Ref, Stored } from "../schema/object.js";
import type { Holder } from "./loaded.js";
import { Store, type StoreOptions, type Writer } from "./store.js";
import { Watches, type CacheOptions } from "./watches.js";

/** Every store of an operator. It shows them what this process reads and writes, ahead of their watches. */
export class Cache {
  private readonly stores = new Map<string, Store>();
  readonly watches: Watches;

  constructor(private readonly options: CacheOptions) {
    this.watches = new Watches(this.stores, options);
  }

  /** Equal scopes share a store. All stores are asked for before the watches start. */
  store(
    descriptor: Descriptor,
    { labels, namespaces }: Scope,
    optional = false,
    options: StoreOptions = {},
  ): Store {
    const scope = { ...(labels && { labels }), ...(namespaces && descriptor.namespaced && { namespaces }) };
    const id = `${kindId(descriptor)} ${canonicalJson([scope, options.onDemand ?? false, options.stickyFinalizers])}`;
    let store = this.stores.get(id);
    if (!store) this.stores.set(id, (store = new Store(descriptor, scope, true, options)));
    store.optional &&= optional;
    return store;
  }

  all(): Iterable<Store> {
    return this.stores.values();
  }

  /** Reads an object from the server, so that every store of its kind shows it as it is now. */
  async refresh(kind: Descriptor, ref: Ref, writer?: Writer): Promise<Stored | undefined> {
    const feeds = this.watches.feedsFor(kind, ref.namespace).map((feed) => ({ feed, reached: feed.version }));
    const { object, version } = await this.options.source.read(kind, ref);
    for (const { feed, reached } of feeds) {
      if (!(compareVersions(version, reached) < 0)) feed.show(feed.store.keyOf(ref), object, version, writer);
      else if (!(await feed.relist()))
        throw new Error(`${feed.name} went back in time, and cannot be listed again`);
    }
    return object;
  }

  /** The whole of an object that a store shows. If that is only metadata, the holder keeps what is fetched. */
  async load(store: Store, ref: Ref, holder: Holder): Promise<Stored | undefined> {
    const { descriptor, loaded } = store;
    const [key, shown] = [store.keyOf(ref), store.read(ref)];
    // Also if it is missing, since the holder may be about to create it.
    loaded?.hold(key, holder);
    if (!loaded || !shown) return shown;
    return loaded.read(key, shown, async () => {
      const object =
        (await this.options.source.get(descriptor, ref)) ?? (await this.refresh(descriptor, ref));
      if (object) this.show(descriptor, object);
      return object && store.selects(object) ? object : undefined;
    });
  }

  /** Shows an object that the server has just returned in every store of its kind. */
  show(kind: Descriptor, reply: Stored, writer?: Writer): void {
    const { metadata } = reply;
    for (const feed of this.watches.feedsFor(kind, metadata.namespace))
      feed.show(feed.store.keyOf(metadata), reply, metadata.resourceVersion, writer);
  }

  /** Surrounds a write to one object, which should `show` its reply. Meanwhile the watch's news of it waits. */
  async writing<Reply>(kind: Descriptor, ref: Ref, write: () => Promise<Reply>): Promise<Reply> {
    const feeds = this.watches.feedsFor(kind, ref.namespace);
    for (const feed of feeds) feed.beginWrite(feed.store.keyOf(ref));
    try {
      return await write();
    } catch (error) {
      if (isOutage(error)) for (const feed of feeds) feed.lostReply = true;
      throw error;
    } finally {
      for (const feed of feeds) feed.endWrite(feed.store.keyOf(ref));
    }
  }

  /** Shows a write whose reply is not the object, such as a deletion. It never rejects, as the write is done. */
  async readBack(kind: Descriptor, ref: Ref, writer: Writer): Promise<Stored | undefined> {
    if (this.watches.feedsFor(kind, ref.namespace).length === 0) return undefined;
    return this.refresh(kind, ref, writer).catch(
      async () => void (await this.watches.relist(kind, ref.namespace)),
    );
  }

  /** Sends any write of a client, and resolves once every store shows what it did. */
  async clientWrite<Reply>(request: ApiRequest, send: () => Promise<Reply>): Promise<Reply> {
    const [path = "", query] = request.path.split("?");
    const { resource, namespace, name } = targetOf(request.method, path, false);
    const kinds = this.versionsOf(groupOf(groupVersionOf(path)), resource.split("/")[0]!);
    if (kinds.length === 0 || request.query?.dryRun || new URLSearchParams(query).has("dryRun"))
      return send();

    // A creation has the name in its body, unless the server is to make one up.
    const given = name === undefined ? valueAt(request.body, ["metadata", "name"]) : decodeURIComponent(name);
    const ref = typeof given === "string" && given !== "" ? { name: given, namespace } : undefined;
    const showWrite = async (reply?: Reply): Promise<void> => {
      const object = request.method !== "DELETE" && isStored(reply) ? reply : undefined;
      await this.watches.discover(kinds[0]!, namespace).catch(() => {});
      for (const kind of kinds) {
        const written = ref ?? object?.metadata;
        if (object && kindId(object) === kindId(kind)) this.show(kind, object, "client");
        else if (written) await this.readBack(kind, written, "client");
        else await this.watches.relist(kind, namespace);
      }
    };
    const write = async (): Promise<Reply> => {
      const reply = await send().catch(async (error: unknown) => {
        // The write may have landed all the same.
        if (isOutage(error)) await showWrite();
        throw error;
      });
      await showWrite(reply);
      return reply;
    };
    return ref ? this.writing(kinds[0]!, ref, write) : write();
  }

  private versionsOf(group: string, plural: string): Descriptor[] {
    const kinds = Array.from(this.stores.values(), ({ descriptor }) => descriptor);
    const matching = kinds.filter((kind) => kind.plural === plural && groupOf(kind.apiVersion) === group);
    return [...new Map(matching.map((kind) => [kind.apiVersion, kind])).values()];
  }
}
