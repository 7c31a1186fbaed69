// What a test passes in is checked, so that it cannot pass on something that could never exist.
import { isList } from "../../base/json.js";
import { isKind, isOptional, kindId } from "../../handlers/scope.js";
import type { OperatorDefinition } from "../../operator/definition.js";
import { withDefaults } from "../../schema/defaults.js";
import type { Descriptor, Kind } from "../../schema/kind.js";
import type { KubernetesObject } from "../../schema/object.js";
import { formatPath } from "../../schema/problem.js";
import { validateObject } from "../../schema/validate.js";
import { toWire } from "../../schema/wire.js";

/** The classes that the operator watches, once for each place that names them. */
export function watchedKinds({ handlers, indices }: OperatorDefinition): Kind[] {
  return [
    ...handlers.flatMap(({ kind, owns, reads }) => [kind, ...owns, ...reads]),
    ...indices.map(({ kind }) => kind),
  ];
}

/** As plain JSON, with a name, and a namespace if its kind has them. */
export function placed(
  descriptor: Descriptor,
  given: KubernetesObject,
  namespace = "default",
): KubernetesObject {
  const metadata = { name: "test", ...(descriptor.namespaced && { namespace }), ...given.metadata };
  return toWire({ ...given, metadata }) as unknown as KubernetesObject;
}

/** The object with its defaults, if the schema allows it. With `old`, it is judged as an update. */
export function validated(
  descriptor: Descriptor,
  object: KubernetesObject,
  old?: KubernetesObject,
): KubernetesObject {
  const problems = validateObject(descriptor, object, { old }).map(
    ({ path, message }) => `${formatPath(path)}: ${message}`,
  );
  if (problems.length > 0)
    throw new TypeError(`${object.kind} "${object.metadata.name}" is not valid: ${problems.join("; ")}`);
  return withDefaults(descriptor.schema, object);
}

export function checkNotInstalled(
  notInstalled: readonly Kind[],
  watched: readonly Kind[],
  objects: readonly KubernetesObject[],
): void {
  if (!isList(notInstalled) || !notInstalled.every(isKind))
    throw new TypeError("notInstalled must be a list of generated classes.");
  for (const kind of notInstalled) {
    if (watched.some((other) => kindId(other) === kindId(kind) && !isOptional(other)))
      throw new TypeError(
        `notInstalled: the operator cannot start without ${kind.kind}. Declare it as ${kind.kind}.optional() everywhere.`,
      );
    if (objects.some((object) => kindId(object) === kindId(kind)))
      throw new TypeError(`notInstalled: there can be no object of ${kind.kind}, but one was given.`);
  }
}

export function startTime(now: Date | string | undefined): number {
  const time = now === undefined ? Date.now() : new Date(now).getTime();
  if (Number.isNaN(time))
    throw new TypeError(
      `now: "${String(now)}" is not a time. Use a Date, or text such as "2030-01-01T00:00:00Z".`,
    );
  return time;
}
