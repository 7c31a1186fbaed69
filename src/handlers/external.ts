import { milliseconds } from "../base/duration.js";
import type { Kind } from "../schema/kind.js";
import type { ChangeDetails } from "./context.js";
import { defineHandler, type AnyOptions } from "./define.js";
import { describeHandler, type AnyContext, type Definition, type RunControl } from "./definition.js";
import { TemporaryError, Waiting } from "./errors.js";
import type { ExternalActions } from "./factories.js";

export interface AnyExternalOptions extends AnyOptions {
  readonly observe: (context: AnyContext) => unknown;
}

type ObservedContext = AnyContext & { readonly observed: unknown };
export type AnyActions = ExternalActions<AnyContext, unknown, (context: ObservedContext) => unknown>;

interface External extends AnyActions {
  readonly observe: AnyExternalOptions["observe"];
  readonly grace: number;
}

/** An external handler is two ordinary ones: one that converges, and a delete handler. */
export function defineExternal(kind: Kind, options: AnyExternalOptions, actions: AnyActions): Definition {
  const grace = milliseconds(options.creationGrace ?? 0, "creationGrace");
  const external: External = { ...actions, observe: options.observe, grace };
  const main = defineHandler(
    kind,
    "external",
    { ...options, every: options.every ?? "5m" },
    (context, control) => converge(external, context, control),
  );
  if (typeof external.observe !== "function" || typeof external.create !== "function") {
    throw new TypeError(`${describeHandler(main)}: it needs \`observe\` and \`create\`.`);
  }
  if (!actions.upToDate !== !actions.update) {
    throw new TypeError(`${describeHandler(main)}: \`upToDate\` and \`update\` go together; give both.`);
  }
  if (actions.retain && !actions.delete)
    throw new TypeError(
      `${describeHandler(main)}: \`retain\` needs \`delete\`, without which the thing is always left.`,
    );
  if (!actions.delete) return main;
  const run: Definition["run"] = (context, control) => remove(external, context, control);
  const cleanup: Definition = {
    ...main,
    type: "onDelete",
    after: [],
    every: undefined,
    prune: false,
    warnings: [],
    run,
  };
  return { ...main, cleanup };
}

async function converge(external: External, context: AnyContext, control: RunControl): Promise<unknown> {
  let observed = await observeSettled(external, context, control);
  let acted = observed === undefined;
  let usesChanged = false;
  const isUpToDate = async (): Promise<boolean | undefined> => {
    const get = (): boolean => ((usesChanged = true), !acted && control.inputsChanged());
    const details = Object.defineProperty({ ...context, observed }, "changed", { get, enumerable: true });
    return !external.upToDate || external.upToDate(details as typeof details & ChangeDetails);
  };

  observed ??= await create(external, context, control);
  await control.saveCreatedAt(undefined);
  if (!(await isUpToDate())) {
    // An update that is cut short may have taken effect, so the old record no longer says what the thing has.
    await control.saveInputs(false);
    await control.confirm("update");
    await external.update?.({ ...context, observed });
    acted = true;
    observed = await observe(external, context);
    if (observed === undefined || !(await isUpToDate()))
      throw new TemporaryError("it is not up to date yet, although `update` succeeded");
  }
  if (acted && usesChanged) await control.saveInputs(true);
  return external.status?.({ ...context, observed });
}

/** Resolves to the new thing, as observed. */
async function create(external: External, context: AnyContext, control: RunControl): Promise<unknown> {
  const beginGrace = async (): Promise<void> => {
    if (external.grace > 0) await control.saveCreatedAt(control.now());
  };
  await control.saveInputs(false);
  try {
    await beginGrace();
    await control.confirm("create");
    // Should the process die in `create`, the stored time must still cover it.
    if (external.grace > 0 && control.now() - control.createdAt()! > Math.max(external.grace / 2, 1_000))
      throw new Waiting("the API server was so slow that too little of `creationGrace` was left");
  } catch (error) {
    // Only here is it certain that nothing was made: a `create` that throws may have made the thing first.
    await control.saveCreatedAt(undefined);
    throw error;
  }

  let observed: unknown;
  try {
    await external.create(context);
    observed = await observe(external, context);
  } finally {
    // The grace counts from the end of `create`, however long that took. The time is kept if its write fails.
    if (observed === undefined) await beginGrace().catch(() => {});
  }
  if (observed !== undefined) return observed;
  if (external.grace > 0) throw awaitingCreation(external);
  throw new TemporaryError(
    "it is still missing, although `create` succeeded; if the service is slow to show it, set `creationGrace`",
  );
}

async function remove(external: External, context: AnyContext, control: RunControl): Promise<void> {
  // Once the finalizer is gone, nothing can come back for a thing that was left by mistake.
  if (await external.retain?.(context)) return control.confirm("retain", { reads: true });
  const observed = await observeSettled(external, context, control);
  // What it read may have told `observe` where to look.
  if (observed === undefined) return control.confirm("delete", { reads: true });
  await control.saveCreatedAt(undefined);
  await control.confirm("delete", { reads: true });
  await external.delete?.({ ...context, observed });
  if ((await observe(external, context)) !== undefined) {
    throw new TemporaryError("it is still there, although `delete` succeeded");
  }
}

/** Many clients answer null for "not found", so that means missing too. */
async function observe(external: External, context: AnyContext): Promise<unknown> {
  return (await external.observe(context)) ?? undefined;
}

/** Undefined only if the thing is really missing: one that was just created may be there without showing yet. */
async function observeSettled(
  external: External,
  context: AnyContext,
  control: RunControl,
): Promise<unknown> {
  // Judged first, since a slow answer may tell of the moment at which it was asked for.
  const inGrace = control.now() < (control.createdAt() ?? -Infinity) + external.grace;
  const observed = await observe(external, context);
  if (observed === undefined && inGrace) throw awaitingCreation(external);
  return observed;
}

function awaitingCreation({ grace }: External): Waiting {
  return new Waiting("`create` was called, and the thing does not show yet", Math.min(grace / 10, 5_000));
}
