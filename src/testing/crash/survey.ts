import type { Store } from "../../cache/store.js";
import type { Client } from "../../client/client.js";
import { resourcePath, targetOf } from "../../client/paths.js";
import { markKey } from "../../core/ownership.js";
import { isGlob } from "../../handlers/namespaces.js";
import { inScope } from "../../handlers/scope.js";
import { labelSelector } from "../../schema/labels.js";
import type { Stored } from "../../schema/object.js";

interface List {
  readonly kind: string;
  readonly items: readonly Stored[];
}

/** Reads all that an operator watches or has written to, as far as it belongs to one run. */
export class Survey {
  /** The paths of collections. */
  readonly #collections = new Set<string>();

  constructor(
    private readonly client: Client,
    private readonly namespace: string,
  ) {}

  /** Takes in the collection that a write went to. */
  include(path: string): void {
    const { resource, name } = targetOf("GET", path, false);
    // Reviews and the like are only ever posted, and cannot be listed.
    if (resource.startsWith("/") || resource.endsWith("reviews")) return;
    const depth = name === undefined ? 0 : resource.split("/").length;
    this.#collections.add(
      path
        .split("/")
        .slice(0, -depth || undefined)
        .join("/"),
    );
  }

  async objects(stores: readonly Store[]): Promise<Stored[]> {
    for (const store of stores) this.#collections.add(this.#pathOf(store));
    const lists = await Promise.all([...this.#collections].map((path) => this.#list(path)));
    const ours = lists.flat().filter((object) => this.#isOurs(object));
    // One object may have been reached through two versions.
    return [...new Map(ours.map((object) => [object.metadata.uid, object])).values()];
  }

  /** Whether the store holds just what the server does. */
  async isCurrent(store: Store): Promise<boolean> {
    const { labels, namespaces } = store.scope;
    if (namespaces?.length === 0) return true;
    const versions = (objects: readonly Stored[]): string =>
      String(objects.map(({ metadata }) => metadata.resourceVersion).sort());
    const selector = labels && !store.stickyFinalizers ? labelSelector(labels) : undefined;
    const belongs = (object: Stored): boolean =>
      inScope({ ...(namespaces && { namespaces }) }, object) &&
      (store.selects(object) || store.objects.has(store.keyOf(object.metadata))) &&
      (store.keeps?.(object) ?? true);
    const watched = (await this.#list(this.#pathOf(store), selector)).filter(belongs);
    return versions(watched) === versions([...store.objects.values()]);
  }

  /** Outside its namespace, an object belongs to the run if it is named after it, or marked as a child from there. */
  #isOurs({ metadata: { namespace, name, annotations = {} } }: Stored): boolean {
    const marks = Object.entries(annotations).flatMap(([key, mark]) =>
      key.endsWith(markKey("")) ? mark : [],
    );
    return [namespace, name, ...marks].some((text) => text?.includes(this.namespace));
  }

  #pathOf({ descriptor, scope: { namespaces = [] } }: Store): string {
    const [namespace] = namespaces.length === 1 && !namespaces.some(isGlob) ? namespaces : [];
    return resourcePath(descriptor, { namespace });
  }

  async #list(path: string, labelSelector?: string): Promise<Stored[]> {
    const { kind, items } = await this.client.request<List>({
      method: "GET",
      path,
      query: { labelSelector },
    });
    return items.map((item) => ({ ...item, kind: item.kind ?? kind.replace(/List$/, "") }));
  }
}
