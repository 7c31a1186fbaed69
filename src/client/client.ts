import { isRecord, type JsonObject } from "../base/json.js";
import { checkOptions } from "../base/options.js";
import type { Kind, KindTypes } from "../schema/kind.js";
import type { KubernetesObject, Ref, Stored } from "../schema/object.js";
import { withSecretData } from "../schema/secret-data.js";
import type { MergePatch, NoExtra, StatusResult } from "../schema/status/result.js";
import { toWire } from "../schema/wire.js";
import { ConflictError, ignoreNotFound } from "./errors.js";
import { evictPod } from "./eviction.js";
import { listAll } from "./list.js";
import { followLines, logRequest } from "./log.js";
import { manifestFrom, type Manifest } from "./manifest.js";
import type {
  ApplyOptions,
  CallOptions,
  ClientOptions,
  DeleteOptions,
  EvictOptions,
  FollowLogOptions,
  ListOptions,
  LogOptions,
  ObjectRef,
  WatchOptions,
  WriteOptions,
} from "./options.js";
import { resourcePath } from "./paths.js";
import type { ApiRequest } from "./request.js";
import { scaleObject } from "./scale.js";
import { selectionOf } from "./selection.js";
import { Transport } from "./transport.js";
import { watchEvents, type WatchEvent } from "./watch.js";
import { getObject, updateObject } from "./write.js";

type Read<T extends KindTypes> = Stored<T["object"]>;

/** Surrounds each of a client's writes, so that a cache can show it. */
export type AroundWrite = <Reply>(request: ApiRequest, send: () => Promise<Reply>) => Promise<Reply>;

const borrowed = new WeakMap<ClientOptions, { transport: Transport; around: AroundWrite | undefined }>();

/** A client on someone else's transport, which its `close` leaves open. */
export function clientOn(transport: Transport, fieldManager: string, around?: AroundWrite): Client {
  const options = { fieldManager };
  borrowed.set(options, { transport, around });
  return new Client(options);
}

/**
 * Reads and writes objects of any generated kind, as plain JSON, straight from the API server.
 * Writes are strict: a field that the server would drop is an error. Calls reject with `ApiError` when the
 * server refuses, and with `ConnectionError` when it does not answer.
 */
export class Client {
  readonly #transport: Transport;
  readonly #ownsTransport: boolean;
  readonly #around: AroundWrite | undefined;
  readonly #fieldManager: string;

  /** Reads the kubeconfig and connects on first use. */
  constructor(options: ClientOptions = {}) {
    checkOptions("Client", options, { kubeConfig: true, fieldManager: true });
    this.#ownsTransport = !borrowed.has(options);
    this.#transport = borrowed.get(options)?.transport ?? new Transport({ kubeConfig: options.kubeConfig });
    this.#around = borrowed.get(options)?.around;
    this.#fieldManager = options.fieldManager ?? "crdkit";
  }

  /** The object, or undefined if there is none. */
  async get<T extends KindTypes>(
    kind: Kind<T>,
    ref: ObjectRef,
    options?: CallOptions,
  ): Promise<Read<T> | undefined> {
    const object = await getObject(
      this.#transport,
      kind["~descriptor"],
      await this.#locate(ref),
      options?.signal,
    );
    return ref.uid === undefined || ref.uid === object?.metadata.uid
      ? (object as Read<T> | undefined)
      : undefined;
  }

  /** All the matching objects, from one consistent snapshot. */
  async list<T extends KindTypes>(kind: Kind<T>, options: ListOptions = {}): Promise<Read<T>[]> {
    const { objects } = await listAll(this.#transport, kind["~descriptor"], selectionOf(kind, options));
    return objects as Read<T>[];
  }

  /** The matching objects as `ADDED`, then each change, until the loop is left. It reconnects by itself. */
  watch<T extends KindTypes>(kind: Kind<T>, options: WatchOptions = {}): AsyncIterable<WatchEvent<Read<T>>> {
    const events = watchEvents(
      this.#transport,
      kind["~descriptor"],
      selectionOf(kind, options),
      options.onError,
    );
    return events as AsyncIterable<WatchEvent<Read<T>>>;
  }

  /** Creates the object. Rejects with `ConflictError` if its name is taken. */
  create<T extends KindTypes>(
    kind: Kind<T>,
    input: NoInfer<T["input"]>,
    options?: WriteOptions,
  ): Promise<Read<T>>;
  /** Creates what `new Kind({ … })` made. */
  create<Made extends KubernetesObject>(object: Made, options?: WriteOptions): Promise<Stored<Made>>;
  async create(...parameters: unknown[]): Promise<Stored> {
    const { descriptor, object, options } = await this.#manifest("create", parameters);
    const path = resourcePath(descriptor, { namespace: object.metadata.namespace });
    return this.request({ method: "POST", path, body: object, ...this.#writing(options) });
  }

  /** Creates or updates the object with server-side apply. Fields that this manager sent before, and now does not, go. */
  apply<T extends KindTypes>(
    kind: Kind<T>,
    input: NoInfer<T["input"]>,
    options?: ApplyOptions,
  ): Promise<Read<T>>;
  /** Applies what `new Kind({ … })` made. */
  apply<Made extends KubernetesObject>(object: Made, options?: ApplyOptions): Promise<Stored<Made>>;
  async apply(...parameters: unknown[]): Promise<Stored> {
    const { descriptor, object, options } = await this.#manifest("apply", parameters);
    const path = resourcePath(descriptor, {
      namespace: object.metadata.namespace,
      name: object.metadata.name ?? "",
    });
    const contentType = "application/apply-patch+yaml";
    const request = {
      method: "PATCH",
      path,
      body: withSecretData(object),
      contentType,
      ...this.#writing(options),
    } as const;
    return this.request(request);
  }

  /** Merges `partial` into the object: `null` removes a field, and a list is replaced whole. */
  async patch<T extends KindTypes>(
    kind: Kind<T>,
    ref: ObjectRef,
    partial: NoInfer<MergePatch<T["input"]>>,
    options: WriteOptions = {},
  ): Promise<Read<T>> {
    const path = resourcePath(kind["~descriptor"], await this.#locate(ref));
    const patch = toWire(partial) as JsonObject;
    const metadata = { uid: ref.uid, ...(isRecord(patch.metadata) && patch.metadata) };
    const request = {
      method: "PATCH",
      path,
      body: { ...patch, metadata },
      ...this.#writing(options),
    } as const;
    return this.request(request);
  }

  /**
   * Writes what a handler could return: status fields, or a builder. It is checked against the schema first,
   * and worked out again after a conflict. Resolves to undefined if the object is gone.
   */
  async patchStatus<T extends KindTypes, const Result extends Exclude<StatusResult<T>, void>>(
    kind: Kind<T>,
    ref: ObjectRef,
    result: Result & NoExtra<Result, T["status"]>,
    options?: CallOptions,
  ): Promise<Read<T> | undefined> {
    // A client that never writes status need not load the validator.
    const { patchStatus } = await import("./status.js");
    const object = await this.get(kind, ref, options);
    const { discovery } = this.#transport;
    const writing = { discovery, fieldManager: this.#fieldManager, signal: options?.signal };
    const written = object && (await patchStatus(this, kind["~descriptor"], object, result, writing));
    return written as Read<T> | undefined;
  }

  /** Takes one finalizer off, and never disturbs the others. Does nothing if it, or the object, is gone. */
  async removeFinalizer(kind: Kind, ref: ObjectRef, finalizer: string, options?: CallOptions): Promise<void> {
    const object = await this.get(kind, ref, options);
    if (object === undefined) return;
    const change = ({ metadata: { finalizers = [] } }: Stored): JsonObject | undefined =>
      finalizers.includes(finalizer)
        ? { metadata: { finalizers: finalizers.filter((name) => name !== finalizer) } }
        : undefined;
    const writing = { fieldManager: this.#fieldManager, signal: options?.signal };
    await updateObject(this, kind["~descriptor"], object, change, writing);
  }

  /** Asks for deletion, which finalizers may delay. Resolves to false if there was no such object. */
  async delete(kind: Kind, ref: ObjectRef, options: DeleteOptions = {}): Promise<boolean> {
    const { propagation = "Background", gracePeriodSeconds, dryRun, signal } = options;
    const path = resourcePath(kind["~descriptor"], await this.#locate(ref));
    const body = {
      propagationPolicy: propagation,
      gracePeriodSeconds,
      dryRun: dryRun ? ["All"] : undefined,
      preconditions: { uid: ref.uid },
    };
    try {
      await this.request({ method: "DELETE", path, body, signal });
      return true;
    } catch (error) {
      const replaced = error instanceof ConflictError && !(await this.get(kind, ref, { signal }));
      if (!replaced) ignoreNotFound(error);
      return false;
    }
  }

  /** Sets how many replicas are wanted, through the kind's `scale` subresource. It does not wait for them. */
  async scale(kind: Kind, ref: ObjectRef, replicas: number, options: WriteOptions = {}): Promise<void> {
    const located = { ...(await this.#locate(ref)), uid: ref.uid };
    await scaleObject(this, kind["~descriptor"], located, replicas, this.#writing(options));
  }

  /**
   * Asks for a Pod's deletion, if its PodDisruptionBudget allows that, and otherwise rejects with
   * `DisruptionBudgetError`. Resolves to false if there was no such Pod.
   */
  async evict(pod: ObjectRef, options: EvictOptions = {}): Promise<boolean> {
    return evictPod(this, { ...(await this.#locate(pod)), uid: pod.uid }, options);
  }

  /** What a container has logged so far. The server finds the Pod by its name alone. */
  async log(pod: Ref, options: LogOptions = {}): Promise<string> {
    return this.request(logRequest(await this.#locate(pod), options));
  }

  /** The lines that a container has logged, then each new one, until it stops or the loop is left. */
  async *followLog(pod: Ref, options: FollowLogOptions = {}): AsyncIterable<string> {
    yield* followLines(this.#transport, logRequest(await this.#locate(pod), options));
  }

  /** Any other request. Resolves to the reply's JSON, or else its text. */
  request<Reply = unknown>(request: ApiRequest): Promise<Reply> {
    const send = (): Promise<Reply> => this.#transport.request(request);
    return this.#around && request.method !== "GET" ? this.#around(request, send) : send();
  }

  /** Ends all calls and watches. An idle client does not keep the process alive, so scripts need not call it. */
  async close(): Promise<void> {
    if (this.#ownsTransport) await this.#transport.close();
  }

  async #locate({ name = "", namespace }: ObjectRef): Promise<ObjectRef> {
    return { name, namespace: namespace || (await this.#transport.defaultNamespace()) };
  }

  async #manifest(method: string, parameters: unknown[]): Promise<Manifest> {
    const { descriptor, object, options } = manifestFrom(method, parameters);
    const namespace = descriptor.namespaced
      ? object.metadata.namespace || (await this.#transport.defaultNamespace())
      : undefined;
    const metadata = { ...object.metadata, ...(namespace && { namespace }) };
    return { descriptor, object: { ...object, metadata }, options };
  }

  #writing({
    fieldManager = this.#fieldManager,
    force,
    dryRun,
    signal,
  }: ApplyOptions): Pick<ApiRequest, "query" | "signal"> {
    const query = { fieldManager, fieldValidation: "Strict", force, dryRun: dryRun ? "All" : undefined };
    return { query, signal };
  }
}
