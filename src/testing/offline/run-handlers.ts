import { setImmediate } from "node:timers/promises";
import { pino } from "pino";
import type { Logger } from "../../base/logger.js";
import { checkOptions } from "../../base/options.js";
import { settlesWithin } from "../../base/timers.js";
import type { Client } from "../../client/client.js";
import { Engine } from "../../engine/engine.js";
import type { EventInput } from "../../handlers/context.js";
import { PermanentError } from "../../handlers/errors.js";
import type { Index } from "../../handlers/indices.js";
import type { Handler } from "../../handlers/options.js";
import { kindId } from "../../handlers/scope.js";
import { defineOperator, type OperatorDefinition } from "../../operator/definition.js";
import type { Operator } from "../../operator/operator.js";
import { withDefaults } from "../../schema/defaults.js";
import type { KubernetesObject, Stored } from "../../schema/object.js";
import { formatPath } from "../../schema/problem.js";
import { validateObject } from "../../schema/validate.js";
import { toWire } from "../../schema/wire.js";
import { MemoryCluster } from "./memory-cluster.js";

/** What the handlers find around their object. */
export interface RunHandlersOptions {
  /** What `get`, `children` and `lookup` can find. Their own handlers do not run. Default: nothing. */
  readonly others?: readonly KubernetesObject[];
  /** The indices that a list of handlers uses. An operator brings its own. Default: none. */
  readonly indices?: readonly Index[];
  /** The methods of `client` that handlers call. Default: each of them throws. */
  readonly client?: Partial<Client>;
  /** Default: nothing is logged. */
  readonly logger?: Logger;
}

/** One failed run of a handler. */
export interface HandlerFailure {
  /** The handler's id. */
  readonly handler: string;
  readonly error: Error;
  /** False if it would be retried. */
  readonly final: boolean;
}

/** How things stand once no handler is due. */
export interface RunHandlersResult<Resource> {
  /** With its status, finalizer and stored state. Change it and run it again to test an update or a deletion. */
  readonly object: Stored<Resource>;
  readonly status: Resource["status" & keyof Resource];
  /** The objects that it controls: those that were applied, and those among `others` that were not pruned. */
  readonly children: readonly Stored[];
  /** Each distinct Event once, as repeats are aggregated in a cluster. */
  readonly events: readonly Required<EventInput>[];
  readonly failures: readonly HandlerFailure[];
}

/**
 * Runs handlers on one object with no cluster, through the real planner and validator, until none is due.
 * It does not wait for retries or timers, and calls no webhooks. An object that has a uid counts as having
 * been there already.
 */
export async function runHandlers<Resource extends KubernetesObject>(
  handlers: Operator | readonly Handler[],
  object: Resource,
  options: RunHandlersOptions = {},
): Promise<RunHandlersResult<Resource>> {
  checkOptions("runHandlers", options, { others: true, indices: true, client: true, logger: true });
  const definition =
    "~definition" in handlers
      ? handlers["~definition"]
      : defineOperator({ name: "test.crdkit.invalid", handlers, indices: options.indices ?? [] });
  if (!definition.handlers.some(({ kind }) => kindId(kind) === kindId(object))) {
    const note = definition.webhooks ? " Webhooks do not count: they need a control plane." : "";
    throw new TypeError(`None of the handlers is for ${object.kind} in ${object.apiVersion}.${note}`);
  }
  const subject = admitted(definition, object, "default");
  const cluster = new MemoryCluster(partialClient(options.client ?? {}));
  for (const other of options.others ?? [])
    cluster.put(admitted(definition, other, subject.metadata.namespace));

  const failures: HandlerFailure[] = [];
  const engine = new Engine({
    ...definition,
    namespaces: undefined,
    cluster,
    log: options.logger ?? pino({ level: "silent" }),
    observer: { failed: ({ id }, error, final) => failures.push({ handler: id, error, final }) },
  });
  void engine.assign((candidate) => candidate.metadata.uid === cluster.find(subject)?.metadata.uid);
  if (subject.metadata.uid) cluster.put(subject);
  engine.start();
  await engine.synced();
  if (!subject.metadata.uid) cluster.put(subject);
  await setImmediate();
  await engine.queue.drained();
  await settlesWithin(definition.shutdownTimeout, engine.releaseAll({ interrupt: false }));
  engine.stop();

  const result = cluster.find(subject) as Stored<Resource> & {
    status: RunHandlersResult<Resource>["status"];
  };
  const children = [...cluster.objects.values()].filter(({ metadata }) =>
    metadata.ownerReferences?.some(({ uid }) => uid === result.metadata.uid),
  );
  return { object: result, status: result.status, children, events: cluster.events, failures };
}

/** The object as the server would store it, so that a test cannot pass on one that could never exist. */
function admitted(
  operator: OperatorDefinition,
  given: KubernetesObject,
  namespace = "default",
): KubernetesObject {
  const kinds = [
    ...operator.handlers.flatMap(({ kind, owns, reads }) => [kind, ...owns, ...reads]),
    ...operator.indices.map(({ kind }) => kind),
  ];
  const descriptor = kinds.find((kind) => kindId(kind) === kindId(given))?.["~descriptor"];
  if (!descriptor) return given;
  const metadata = { name: "test", ...(descriptor.namespaced && { namespace }), ...given.metadata };
  const object: unknown = toWire({ ...given, metadata });
  const problems = validateObject(descriptor, object).map(
    ({ path, message }) => `${formatPath(path)}: ${message}`,
  );
  if (problems.length > 0)
    throw new TypeError(`${given.kind} "${metadata.name}" is not valid: ${problems.join("; ")}`);
  return withDefaults(descriptor.schema, object) as KubernetesObject;
}

function partialClient(methods: Partial<Client>): Client {
  const missing = (name: string) => (): never => {
    throw new PermanentError(
      `client.${name} needs a cluster; pass your own in the client option of runHandlers`,
    );
  };
  return new Proxy(methods, {
    get(target, name: keyof Client) {
      return target[name]?.bind(target) ?? missing(String(name));
    },
  }) as Client;
}
