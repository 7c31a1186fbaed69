import type { Descriptor, Kind } from "../schema/kind.js";
import type { KubernetesObject } from "../schema/object.js";
import { toWire } from "../schema/wire.js";
import type { ApplyOptions } from "./options.js";

export interface Manifest {
  readonly descriptor: Descriptor;
  readonly object: KubernetesObject;
  readonly options: ApplyOptions;
}

/** Reads the arguments of `create` and `apply`, which are `(Kind, input, options?)` or `(instance, options?)`. */
export function manifestFrom(method: string, parameters: readonly unknown[]): Manifest {
  const [first] = parameters;
  const [kind, input, options = {}] = isKind(first) ? parameters : [first?.constructor, ...parameters];
  if (!isKind(kind)) {
    throw new TypeError(
      `client.${method} cannot tell this object's class. Call ${method}(Kind, object), or ${method}(new Kind(object)).`,
    );
  }
  const descriptor = kind["~descriptor"];
  const { apiVersion } = descriptor;
  const object = { apiVersion, kind: descriptor.kind, metadata: {}, ...(toWire(input) as object) };
  return { descriptor, object, options: options as ApplyOptions };
}

function isKind(value: unknown): value is Kind {
  return Object(value) === value && "~descriptor" in (value as object);
}
