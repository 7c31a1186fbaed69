import type { Client } from "crdkit";
import { Secret } from "crdkit/k8s";
import type { FaultProxy, ProxiedRequest } from "crdkit/testing";
import { childName, parseChildName } from "./subject.js";

/** From when a request was sent until it was answered. It took effect at some moment between the two. */
interface Span {
  from: number;
  to: number;
}

/** One write to a parent, and the children that it wants from then on. */
interface Version extends Span {
  names: readonly string[];
}

interface Parent {
  name: string;
  versions: Version[];
  deleted: boolean;
}

/** A replica's request to delete a child, and its latest read of the parent before that. */
interface Deletion extends Span {
  request: ProxiedRequest;
  read: Span | undefined;
}

interface Child {
  name: string;
  orphaned: boolean;
  /** Whether it had an owner again when it was last seen. */
  adopted?: boolean;
  goneAt?: number;
}

/** The engine reads an object afresh by listing its name. */
function parentReadBy({ verb, resource, query }: ProxiedRequest): string | undefined {
  return `${verb} ${resource}` === "list widgets"
    ? query.fieldSelector?.replace("metadata.name=", "")
    : undefined;
}

/** Follows what parents want and what becomes of their children, to tell which were wrongly deleted. */
export class ChildAudit {
  /** By uid, as the children are. */
  readonly #parents = new Map<string, Parent>();
  readonly #children = new Map<string, Child>();
  /** By the child's name. */
  readonly #deletions = new Map<string, Deletion[]>();
  /** The uids of the orphans that survived, and were then cleared away. */
  readonly #cleared = new Set<string>();

  constructor(
    private readonly client: Client,
    private readonly namespace: string,
  ) {}

  /** Notes a parent as a write that was sent at `from` has just left it. */
  written({ metadata, spec }: any, from: number, deletion?: "Background" | "Foreground" | "Orphan") {
    if (!spec.names) return;
    const parent = this.#parents.get(metadata.uid) ?? { name: metadata.name, versions: [], deleted: false };
    const names = deletion && deletion !== "Orphan" ? [] : spec.names;
    parent.versions.push({ from, to: performance.now(), names });
    parent.deleted ||= deletion !== undefined;
    this.#parents.set(metadata.uid, parent);
  }

  /** Times one replica's requests. It must come before any fault, so that it sees each request arrive. */
  observe(proxy: FaultProxy) {
    const spans = new WeakMap<ProxiedRequest, Span>();
    const reads = new Map<string | undefined, Span>();
    proxy.inject({
      on: (request) =>
        parentReadBy(request) !== undefined || `${request.verb} ${request.resource}` === "delete secrets",
      times: Infinity,
      before: (request) => {
        const span = { from: performance.now(), to: Infinity };
        if (request.verb !== "delete") return void spans.set(request, span);
        const read = reads.get(this.#parents.get(parseChildName(request.name!).parent)?.name);
        const deletion = { ...span, request, read };
        spans.set(request, deletion);
        this.#deletions.set(request.name!, [...(this.#deletions.get(request.name!) ?? []), deletion]);
      },
      after: (request) => {
        const span = Object.assign(spans.get(request)!, { to: performance.now() });
        if (request.verb !== "delete" && request.code === 200) reads.set(parentReadBy(request), span);
      },
    });
  }

  async watch(signal: AbortSignal) {
    const options = { namespace: this.namespace, signal, onError() {} };
    for await (const { type, object } of this.client.watch(Secret, options)) {
      const { uid, name, ownerReferences } = object.metadata;
      const child = this.#children.get(uid) ?? { name, orphaned: false };
      child.orphaned ||= !ownerReferences?.length;
      child.adopted = child.orphaned && Boolean(ownerReferences?.length);
      if (type === "DELETED") child.goneAt = performance.now();
      this.#children.set(uid, child);
    }
  }

  /** Names a child that is missing, out of date or left over, given all the parents that exist. */
  async obstacle(parents: any[]): Promise<string | undefined> {
    const children = await this.client.list(Secret, { namespace: this.namespace });
    const owned = new Map(
      children.flatMap((child) =>
        child.metadata.ownerReferences?.length ? [[child.metadata.name, child]] : [],
      ),
    );
    for (const { metadata, spec } of parents) {
      for (const name of spec.names ?? []) {
        const child = owned.get(childName(metadata.uid, name));
        owned.delete(childName(metadata.uid, name));
        if (metadata.deletionTimestamp) continue;
        if (!child) return `${metadata.name} lacks its child "${name}"`;
        if (name === "main" && child.data?.size !== btoa(spec.size))
          return `${metadata.name} has an outdated child`;
      }
    }
    // A parent that is being deleted prunes no more.
    const terminating = parents.flatMap(({ metadata }) => (metadata.deletionTimestamp ? metadata.uid : []));
    const left = [...owned.keys()].find((name) => !terminating.includes(parseChildName(name).parent));
    return left && `the child ${left} is left over`;
  }

  /** Deletes the orphans, which would otherwise pile up in the replicas' caches. */
  async clearOrphans() {
    for (const { metadata } of await this.client.list(Secret, { namespace: this.namespace })) {
      if (metadata.ownerReferences?.length) continue;
      this.#cleared.add(metadata.uid);
      await this.client.delete(Secret, metadata);
    }
  }

  verdict() {
    const gone = [...this.#children].filter(([uid, { goneAt }]) => goneAt && !this.#cleared.has(uid));
    const pruned = gone.filter(([uid, child]) => this.#requestsFor(uid, child).length > 0).length;
    /** The children's names, by what happened to them. */
    const wrong = new Map<string, string[]>();
    for (const [uid, child] of gone) {
      const fault = this.#faultOf(uid, child);
      if (fault) wrong.set(fault, [...(wrong.get(fault) ?? []), child.name]);
    }
    return { wrong, pruned, collected: gone.length - pruned, orphaned: this.#cleared.size };
  }

  /** The requests that may have deleted this child. One that got no answer has the code 0. */
  #requestsFor(uid: string, { name, goneAt }: Child): Deletion[] {
    return (this.#deletions.get(name) ?? []).filter(({ from, request: { code, body } }) => {
      const target = (body as any)?.preconditions?.uid ?? uid;
      return from < goneAt! && code < 300 && target === uid;
    });
  }

  #faultOf(uid: string, child: Child): string | undefined {
    const { parent, name } = parseChildName(child.name);
    const { versions, deleted } = this.#parents.get(parent)!;
    const requests = this.#requestsFor(uid, child);
    if (requests.length === 0) {
      if (!deleted) return "collected although its parent exists";
      // The collector may overlook a child that is very new, so only those that it did orphan must survive.
      const kept = child.adopted && versions.at(-1)!.names.includes(name);
      return kept ? "orphaned, adopted again and collected" : undefined;
    }

    // No request can depend on the parent's version, so a fresh read just before it is all that a replica can do.
    // A version from before the child was first wanted justifies nothing, since the child cannot have existed then.
    const first = versions.findIndex(({ names }) => names.includes(name));
    const unwantedDuring = ({ from, to }: Span) =>
      versions.some((version, i) => {
        const overlaps =
          version.from <= Math.min(to, child.goneAt!) && (versions[i + 1]?.to ?? Infinity) >= from;
        return i > first && overlaps && !version.names.includes(name);
      });
    const right = requests.some(
      (request) => unwantedDuring(request) || (request.read && unwantedDuring(request.read)),
    );
    return right ? undefined : "pruned while its parent wanted it";
  }
}
