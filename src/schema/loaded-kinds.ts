import type { Descriptor } from "./kind.js";
import type { KubernetesObject } from "./object.js";

// Objects are plain JSON, so nothing else leads from one to its class.
const descriptors = new Map<string, Descriptor>();

type Typed = Pick<KubernetesObject, "apiVersion" | "kind">;

const keyOf = ({ apiVersion, kind }: Typed): string => `${apiVersion} ${kind}`;

export function registerKind(descriptor: Descriptor): void {
  descriptors.set(keyOf(descriptor), descriptor);
}

/** The descriptor of the generated class for this apiVersion and kind, if the program has loaded one. */
export function loadedDescriptor(object: Typed): Descriptor | undefined {
  return descriptors.get(keyOf(object));
}
