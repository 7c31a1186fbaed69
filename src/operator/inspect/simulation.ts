import { AsyncLocalStorage } from "node:async_hooks";
import { randomBytes } from "node:crypto";
import { isList, isRecord, valueAt } from "../../base/json.js";
import { apiError, ignoreNotFound } from "../../client/errors.js";
import { isStored } from "../../client/list.js";
import { describeTarget, groupVersionOf, groupVersionPath, targetOf } from "../../client/paths.js";
import type { ApiRequest, ExactRequest } from "../../client/request.js";
import { Transport, type TransportOptions } from "../../client/transport.js";
import { withoutFields } from "../../core/managed-fields.js";
import { inheritedFields } from "../../core/take-over.js";
import { applyMergePatch, mergePatch } from "../../schema/merge-patch.js";
import type { Stored } from "../../schema/object.js";
import { combine } from "./combine.js";

/** What the writes so far would have made of one object. */
export interface Outcome {
  /** As the server has it. */
  readonly before: Stored | undefined;
  readonly after: Stored | undefined;
  /** The first handler that wrote it. */
  readonly author: string | undefined;
  /** What the server's dry runs start from: `before`, unless that has been deleted since. */
  readonly base: Stored | undefined;
  /** The server forgets each dry run, so `after` is `base` with the latest merge patch of each writer. */
  readonly patches: ReadonlyMap<string, unknown>;
}

/** Where a request goes. */
interface Place {
  readonly apiVersion: string;
  readonly plural: string;
  readonly namespace: string | undefined;
  readonly name: string | undefined;
  readonly subresource: string | undefined;
}

type Fields = Readonly<Record<string, unknown>>;
type Listener = (before: Stored | undefined, after: Stored | undefined) => void;

/** Simulated resource versions are later than any that etcd gives. */
const firstVersion = 10n ** 19n;
/** Creating one of these asks a question and stores nothing, as does asking for a token. */
const reviews = /^auth(?:orization|entication)\.k8s\.io\//;

/** A transport that sends only dry runs, and then answers as if they had been stored. */
export class Simulation extends Transport {
  readonly outcomes = new Map<string, Outcome>();
  /** The id of the handler in whose name requests are being made. */
  readonly author = new AsyncLocalStorage<string>();
  /** What reads have shown, so that a write needs no further request to know what it changes. */
  private readonly seen = new Map<string, Stored>();
  private readonly listeners: Listener[] = [];
  private version = firstVersion;

  constructor(options: TransportOptions) {
    super({ ...options, dryRun: true });
  }

  onChange(listener: Listener): void {
    this.listeners.push(listener);
  }

  override async request<T>(request: ExactRequest): Promise<T> {
    const place = placeOf(request);
    const isDryAnyway = [request.query?.dryRun, valueAt(request.body, ["dryRun", 0])].includes("All");
    if (!place || isDryAnyway || reviews.test(place.apiVersion) || place.subresource === "token")
      return super.request(request);
    if (request.method === "GET") return (await this.read(request, place)) as T;
    const deletes = request.method === "DELETE" || place.subresource === "eviction";
    return (await (deletes ? this.delete(request, place) : this.write(request, place))) as T;
  }

  private async read(request: ApiRequest, place: Place): Promise<unknown> {
    const outcome = place.name === undefined ? undefined : this.outcomes.get(keyOf(place));
    if (outcome) return outcome.after ?? refuse(request, 404, "NotFound");
    const reply = await super.request(request);
    // Another form, such as metadata alone, is not the object.
    if (request.accept !== undefined || !isRecord(reply)) return reply;
    if (isStored(reply)) this.seen.set(keyOf(place), reply);
    if (!isList(reply.items)) return reply;

    const items = itemsOf(reply).flatMap((item) => {
      const key = keyOf({ ...place, ...item.metadata });
      this.seen.set(key, item);
      return this.outcomes.has(key) ? (this.outcomes.get(key)!.after ?? []) : item;
    });
    // Of what has been created, only a list by name is told: that is how the engine reads an object afresh.
    const name = /^metadata\.name=(.*)/.exec(String(request.query?.fieldSelector))?.[1];
    const created = name === undefined ? undefined : this.outcomes.get(keyOf({ ...place, name }))?.after;
    const metadata = { ...(reply.metadata as object), resourceVersion: String(++this.version) };
    return { ...reply, metadata, items: created ? [created] : items };
  }

  private async write(request: ApiRequest, given: Place): Promise<unknown> {
    const { method, body, contentType = "" } = request;
    const applies = contentType.includes("apply");
    const posts = method === "POST" && given.name === undefined;
    const named = valueAt(body, ["metadata", "name"]);
    const place = posts && typeof named === "string" ? { ...given, name: named } : given;
    const createsOnly = posts || (applies && valueAt(body, ["metadata", "resourceVersion"]) === "1");
    const outcome = await this.outcomeAt(place, !createsOnly && method !== "POST");
    const { before, base, after } = outcome;
    if (createsOnly && after) refuse(request, 409, "AlreadyExists");
    if (before && !after && !posts && !applies) refuse(request, 404, "NotFound");

    let writer = applies ? `apply ${request.query?.fieldManager}` : String(this.version);
    let reply: unknown;
    if (!base && (posts || applies)) {
      reply = await this.create(request, place, outcome);
    } else if (method === "PATCH" && after && /^$|\/merge-patch/.test(contentType)) {
      // It goes with all that came before it, without which it may not be valid.
      writer = `patch ${place.subresource}`;
      reply = applyMergePatch(after, body);
      if (base) reply = await this.send({ ...request, body: mergePatch(base, reply) ?? {} }, base);
    } else {
      reply = await this.send(request, base);
      if (applies && base && after) reply = await this.withoutInherited(request, outcome, reply as Stored);
    }
    if (!isStored(reply)) return reply;

    const patches = new Map(outcome.patches);
    patches.delete(writer);
    patches.set(writer, mergePatch(base, reply));
    const merged = [...patches].reduce<unknown>(
      (object, [by, patch]) =>
        by.startsWith("apply ")
          ? combine(base, object, applyMergePatch(base, patch))
          : applyMergePatch(object, patch),
      base,
    ) as Stored;
    return this.store({ ...place, name: reply.metadata.name }, { ...outcome, patches }, merged);
  }

  /** The name of an object that has only been deleted here is still taken, so another stands in for it. */
  private async create(
    request: ApiRequest,
    { name = "" }: Place,
    { before, after }: Outcome,
  ): Promise<unknown> {
    const standIn = `crdkit-${randomBytes(4).toString("hex")}`;
    const identity = { uid: null, resourceVersion: request.method === "PATCH" ? "1" : null };
    const body = applyMergePatch(request.body, {
      metadata: { ...identity, ...(before && { name: standIn }) },
    });
    const path =
      before && request.method === "PATCH" ? request.path.replace(/[^/]*$/, standIn) : request.path;
    const reply = await super.request<Stored>({ ...request, path, body });
    const text = JSON.stringify(reply).replaceAll(standIn, name);
    return JSON.parse(after ? text.replaceAll(reply.metadata.uid, after.metadata.uid) : text);
  }

  /** The server has not stored that a former operator's fields were inherited, and so its apply has kept them. */
  private async withoutInherited(
    request: ApiRequest,
    { base, after }: Outcome,
    applied: Stored,
  ): Promise<Stored> {
    const has = (object: Stored | undefined, manager: unknown): boolean =>
      object?.metadata.managedFields?.some((entry) => entry.manager === manager && !entry.subresource) ??
      false;
    const entries = applied.metadata.managedFields ?? [];
    const gone = entries.filter(({ manager }) => has(base, manager) && !has(after, manager));
    if (gone.length === 0) return applied;
    const managedFields = entries.filter((entry) => !gone.includes(entry));
    const kept = managedFields.map(({ fieldsV1 }) => fieldsV1);
    const left = gone.reduce<unknown>(
      (object, entry) => withoutFields(object, inheritedFields(entry), kept),
      applied,
    );
    // Some of them come back as defaults.
    const body = mergePatch(base, left) ?? {};
    const reply = await this.send<Stored>({ method: "PATCH", path: request.path, body }, base);
    return { ...reply, metadata: { ...reply.metadata, managedFields } };
  }

  private async delete(request: ApiRequest, given: Place): Promise<unknown> {
    if (given.name === undefined) {
      const reply = await super.request<Fields>(request);
      for (const item of itemsOf(reply)) {
        const place = { ...given, ...item.metadata };
        if (!this.seen.has(keyOf(place))) this.seen.set(keyOf(place), item);
        this.remove(place, await this.outcomeAt(place, true));
      }
      return reply;
    }
    const place = { ...given, subresource: undefined };
    const outcome = await this.outcomeAt(place, true);
    if (!outcome.after) refuse(request, 404, "NotFound");
    const reply = outcome.base ? await this.send(request, outcome.base) : outcome.after;
    this.remove(place, outcome);
    return reply;
  }

  private remove(place: Place, outcome: Outcome): void {
    const { after, patches } = outcome;
    if (!after?.metadata.finalizers?.length)
      return void this.store(place, { ...outcome, base: undefined, patches: new Map() }, undefined);
    const patch = {
      metadata: { deletionTimestamp: after.metadata.deletionTimestamp ?? new Date().toISOString() },
    };
    const terminating = applyMergePatch(after, patch) as Stored;
    this.store(place, { ...outcome, patches: new Map(patches).set("delete", patch) }, terminating);
  }

  /** A version that the server never gave cannot be a precondition. */
  private send<Reply>(request: ApiRequest, base: Stored | undefined): Promise<Reply> {
    const real = request.method === "PUT" ? base?.metadata.resourceVersion : undefined;
    const text = JSON.stringify(request.body ?? null, (key, value: unknown) => {
      if (typeof value === "bigint") return Number(value);
      return key === "resourceVersion" && /^\d{20}$/.test(String(value)) ? real : value;
    });
    return super.request({ ...request, body: (JSON.parse(text) as unknown) ?? undefined });
  }

  private async outcomeAt(place: Place, mayExist: boolean): Promise<Outcome> {
    const key = keyOf(place);
    if (mayExist && !this.outcomes.has(key) && !this.seen.has(key))
      await this.read({ method: "GET", path: key }, place).catch(ignoreNotFound);
    const before = mayExist ? this.seen.get(key) : undefined;
    return (
      this.outcomes.get(key) ?? { before, base: before, after: before, author: undefined, patches: new Map() }
    );
  }

  private store(place: Place, outcome: Outcome, object: Stored | undefined): Stored | undefined {
    const resourceVersion = String(++this.version);
    const stamped = (one: Stored | undefined): Stored | undefined =>
      one && { ...one, metadata: { ...one.metadata, resourceVersion } };
    const after = stamped(object);
    this.outcomes.set(keyOf(place), { ...outcome, after, author: outcome.author ?? this.author.getStore() });
    for (const listener of this.listeners) listener(stamped(outcome.after), after);
    return after;
  }
}

/** Undefined if the path names no resource. */
function placeOf({ method, path: withQuery }: ApiRequest): Place | undefined {
  const [path = ""] = withQuery.split("?");
  const { resource, namespace, name } = targetOf(method, path, false);
  const [plural = "", subresource] = resource.split("/");
  if (resource === path) return undefined;
  return {
    apiVersion: groupVersionOf(path),
    plural,
    namespace,
    name: name && decodeURIComponent(name),
    subresource,
  };
}

/** The path of what is there. The status is part of the object, and other subresources are objects of their own. */
function keyOf({ apiVersion, plural, namespace, name = "", subresource }: Place): string {
  const steps = [namespace && `namespaces/${namespace}`, plural, encodeURIComponent(name)];
  return [groupVersionPath(apiVersion), ...steps, subresource !== "status" && subresource]
    .filter(Boolean)
    .join("/");
}

/** The items of a built-in list do not say what they are. */
function itemsOf({ apiVersion, kind, items }: Fields): Stored[] {
  const type = { apiVersion, kind: String(kind).replace(/List$/, "") };
  return (isList(items) ? items : []).filter(isStored).map((item) => Object.assign(item, type));
}

function refuse({ method, path }: ApiRequest, code: number, reason: string): never {
  const message = "after the changes that the plan has so far";
  throw apiError(describeTarget(targetOf(method, path, false)), code, { reason, message });
}
