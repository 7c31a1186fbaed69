import { milliseconds, unitWarning } from "../../base/duration.js";
import { checkOptions } from "../../base/options.js";
import { traitsOf } from "../../core/traits.js";
import { PermanentError } from "../../handlers/errors.js";
import type { WaitOptions } from "../../handlers/run-context.js";
import { kindId } from "../../handlers/scope.js";
import { compareVersions } from "../../schema/content.js";
import type { Stored } from "../../schema/object.js";
import { readinessOf } from "../../schema/readiness.js";
import type { Run } from "./run.js";

/** How often to look at an object that no watch shows. */
const unwatchedRecheck = 5_000;

export function waitFor(run: Run, value: unknown, message: string, options: WaitOptions = {}): unknown {
  checkWait(run, "waitFor", [value]);
  checkOptions("waitFor", options, { recheck: true, status: true });
  const { recheck, status } = options;
  const delay = recheck === undefined ? Infinity : milliseconds(recheck, "recheck");
  const warning = unitWarning(recheck, "recheck");
  if (warning) run.worker.warnOnce(warning, { handler: run.handler.id });
  return value === undefined || value === null || value === false
    ? run.wait(`waiting for ${message}`, delay, status)
    : value;
}

export function waitUntilReady(run: Run, objects: readonly Stored[]): void {
  checkWait(run, "waitUntilReady", objects);
  if (objects.some((object) => !object?.metadata?.name))
    throw new PermanentError(
      "waitUntilReady was given something that is not an object; pass what may be missing through waitFor first",
    );
  const { worker, handler } = run;
  const judged = objects.map((given) => {
    const { name, namespace, resourceVersion = "0" } = given.metadata;
    const stores = worker.services.sources.ofKind(handler, "reads", kindId(given));
    const isMetadata = (object: Stored): boolean =>
      stores.some((store) => store.loaded && store.read(object.metadata) === object);
    if (isMetadata(given))
      throw new PermanentError(
        `waitUntilReady was given only the metadata of ${given.kind} ${name}: load it first`,
      );
    const cached = worker.readsOf(handler).ask(["get", kindId(given), { name, namespace }], "run") as
      Stored | undefined;
    // A change between the handler's read and this one would wake nobody.
    const isNewer = cached && compareVersions(cached.metadata.resourceVersion, resourceVersion) > 0;
    if (isNewer && isMetadata(cached))
      run.wait(`${given.kind} ${name} changed after the handler had read it`);
    return {
      ...readinessOf(isNewer ? cached : given, stores[0]!.descriptor),
      what: `${given.kind} ${name}`,
      watched: cached !== undefined,
    };
  });
  const failed = judged.find(({ state }) => state === "failed");
  const failure = failed?.message.startsWith("it has failed")
    ? failed.message.slice("it ".length)
    : `has failed: ${failed?.message}`;
  if (failed) throw new PermanentError(`${failed.what} ${failure}`);
  const unready = judged.find(({ state }) => state !== "ready");
  if (unready)
    run.wait(
      `waiting for ${unready.what}: ${unready.message}`,
      unready.watched ? Infinity : unwatchedRecheck,
    );
}

function checkWait({ handler }: Run, name: string, values: readonly unknown[]): void {
  const { background, stage } = traitsOf(handler);
  if (background || stage === "events")
    throw new PermanentError(`${name} was called, but ${handler.type} cannot wait; use reconcile`);
  if (
    values.some((value) => typeof (value as Partial<PromiseLike<unknown>> | undefined)?.then === "function")
  )
    throw new PermanentError(`${name} was given a promise, which is never missing: await it first`);
}
