import { setImmediate } from "node:timers/promises";
import { pino } from "pino";
import { milliseconds } from "../../base/duration.js";
import type { Logger } from "../../base/logger.js";
import { checkOptions } from "../../base/options.js";
import { settlesWithin } from "../../base/timers.js";
import { keysOfChild, keysOfParent } from "../../core/ownership.js";
import { Engine } from "../../engine/engine.js";
import type { Handler } from "../../handlers/options.js";
import { kindId } from "../../handlers/scope.js";
import { defineOperator, type OperatorDefinition } from "../../operator/definition.js";
import type { Operator } from "../../operator/operator.js";
import { withDefaults } from "../../schema/defaults.js";
import type { KubernetesObject, Stored } from "../../schema/object.js";
import { Review } from "./admission.js";
import { clientOf } from "./client-stubs.js";
import { checkNotInstalled, placed, startTime, validated, watchedKinds } from "./inputs.js";
import { Journal } from "./journal.js";
import { ManualClock } from "./manual-clock.js";
import { MemoryCluster } from "./memory-cluster.js";
import type { RunHandlersOptions, RunHandlersResult } from "./options.js";

/**
 * Runs handlers on one object with no cluster, through the real planner and validator, until none is due.
 * Time passes only with `advance`, and webhooks are called only with `admission`. An object that has a uid
 * counts as having been there already.
 */
export async function runHandlers<Resource extends KubernetesObject>(
  handlers: Operator | readonly Handler[],
  object: Resource,
  options: RunHandlersOptions = {},
): Promise<RunHandlersResult<Resource>> {
  checkOptions("runHandlers", options, {
    others: true,
    indices: true,
    notInstalled: true,
    client: true,
    now: true,
    advance: true,
    admission: true,
    logger: true,
  });
  const { others = [], notInstalled = [], logger: log = pino({ level: "silent" }) } = options;
  const definition =
    "~definition" in handlers
      ? handlers["~definition"]
      : defineOperator({ name: "test.crdkit.invalid", handlers, indices: options.indices ?? [] });
  const watched = watchedKinds(definition);
  checkNotInstalled(notInstalled, watched, [object, ...others]);
  const duration = milliseconds(options.advance ?? 0, "advance");
  const clock = new ManualClock(startTime(options.now));
  const cluster = new MemoryCluster(clientOf(options.client ?? {}), clock, notInstalled.map(kindId));

  const { subject, warnings } = await admitted(definition, object, options, cluster, log);
  cluster.addNamespaceOf(subject);
  for (const other of others) {
    const kind = watched.find((one) => kindId(one) === kindId(other))?.["~descriptor"];
    cluster.put(kind ? validated(kind, placed(kind, other, subject.metadata.namespace)) : other);
  }

  const journal = new Journal();
  const { observer, failures, pruned } = journal;
  const engine = new Engine({ ...definition, namespaces: undefined, cluster, log, clock, observer });
  const settled = async (): Promise<void> => {
    await setImmediate();
    await engine.queue.drained();
  };
  void engine.assign((candidate) => candidate.metadata.uid === cluster.find(subject)?.metadata.uid);
  if (subject.metadata.uid) cluster.put(subject);
  engine.start();
  await engine.synced();
  if (!subject.metadata.uid) cluster.put(subject);
  await settled();
  await clock.advance(duration, settled);

  const controller = engine.controllers.get(kindId(subject));
  const [worker] = controller?.all() ?? [];
  const standing = journal.standing(controller?.kind.handlers ?? [], worker);
  await settlesWithin(definition.shutdownTimeout, engine.releaseAll({ interrupt: false }));
  engine.stop();

  const result = cluster.find(subject) as Stored<Resource> & {
    status: RunHandlersResult<Resource>["status"];
  };
  const children = [...cluster.objects.values()].filter((one) => isChild(definition.name, result, one));
  const { events } = cluster;
  return { object: result, status: result.status, children, pruned, events, failures, ...standing, warnings };
}

/** The object as the server would store it: mutated, then held to its schema, then validated. */
async function admitted(
  { name, handlers, webhooks }: OperatorDefinition,
  given: KubernetesObject,
  { admission = false }: RunHandlersOptions,
  cluster: MemoryCluster,
  log: Logger,
): Promise<{ subject: KubernetesObject; warnings: readonly string[] }> {
  const admissions = (admission && webhooks?.admissions) || [];
  const handler = [...handlers, ...admissions].find(({ kind }) => kindId(kind) === kindId(given));
  if (!handler) {
    const note = webhooks && !admission ? " Webhooks do not count without the `admission` option." : "";
    throw new TypeError(`None of the handlers is for ${given.kind} in ${given.apiVersion}.${note}`);
  }
  const kind = handler.kind["~descriptor"];
  const object = placed(kind, given);
  if (!admission) return { subject: validated(kind, object), warnings: [] };

  const request = admission === true ? {} : admission;
  checkOptions("admission", request, { old: true, subresource: true, user: true });
  if (request.old && kindId(request.old) !== kindId(given))
    throw new TypeError(
      `admission: \`old\` must be a ${given.kind} in ${given.apiVersion}, like the object.`,
    );
  const old =
    request.old &&
    cluster.identified(withDefaults(kind.schema, placed(kind, request.old, object.metadata.namespace)));
  const services = { operator: name, client: cluster.client, log };
  const review = new Review(handler.kind, admissions, services, { ...request, old });
  const subject = validated(kind, await review.pass("onMutate", withDefaults(kind.schema, object)), old);
  await review.pass("onValidate", subject);
  return { subject, warnings: review.warnings };
}

function isChild(operator: string, parent: Stored, object: Stored): boolean {
  const isOwned = object.metadata.ownerReferences?.some(({ uid }) => uid === parent.metadata.uid);
  return isOwned || keysOfChild(operator, object).some((key) => keysOfParent(parent).includes(key));
}
