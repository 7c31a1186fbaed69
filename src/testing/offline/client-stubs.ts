import type { Client } from "../../client/client.js";
import type {
  CallOptions,
  ListOptions,
  ObjectRef,
  WatchOptions,
  WriteOptions,
} from "../../client/options.js";
import type { ApiRequest } from "../../client/request.js";
import type { WatchEvent } from "../../client/watch.js";
import { PermanentError } from "../../handlers/errors.js";
import type { Kind, KindTypes } from "../../schema/kind.js";
import type { KubernetesObject } from "../../schema/object.js";
import type { MergePatch, NoExtra, StatusResult } from "../../schema/status/result.js";

/**
 * Stand-ins for the methods of `client`. A real method answers for whichever kind it is asked about, which no
 * stub can promise, so these may answer with any object.
 */
export interface ClientStubs extends Partial<
  Omit<Client, "get" | "list" | "watch" | "create" | "apply" | "patch" | "patchStatus" | "request">
> {
  get?<T extends KindTypes>(
    kind: Kind<T>,
    ref: ObjectRef,
    options?: CallOptions,
  ): Promise<KubernetesObject | undefined>;
  list?<T extends KindTypes>(kind: Kind<T>, options?: ListOptions): Promise<readonly KubernetesObject[]>;
  watch?<T extends KindTypes>(
    kind: Kind<T>,
    options?: WatchOptions,
  ): AsyncIterable<WatchEvent<KubernetesObject>>;
  create?: Client["create"] | WriteStub;
  apply?: Client["apply"] | WriteStub;
  patch?<T extends KindTypes>(
    kind: Kind<T>,
    ref: ObjectRef,
    partial: NoInfer<MergePatch<T["input"]>>,
    options?: WriteOptions,
  ): Promise<KubernetesObject | void>;
  patchStatus?<T extends KindTypes, const Result extends Exclude<StatusResult<T>, void>>(
    kind: Kind<T>,
    ref: ObjectRef,
    result: Result & NoExtra<Result, T["status"]>,
    options?: CallOptions,
  ): Promise<KubernetesObject | void>;
  request?(request: ApiRequest): Promise<unknown>;
}

/** It gets what the handler passed: an object, or a class and its input. As a method, it may name one kind. */
type WriteStub = { write(objectOrKind: KubernetesObject | Kind, next?: unknown): Promise<unknown> }["write"];

export function clientOf(stubs: ClientStubs): Client {
  const missing = (name: string) => (): never => {
    throw new PermanentError(
      `client.${name} needs a cluster; pass your own in the client option of runHandlers`,
    );
  };
  return new Proxy(stubs, {
    get(target, name: keyof Client) {
      return target[name]?.bind(target) ?? missing(String(name));
    },
  }) as Client;
}
