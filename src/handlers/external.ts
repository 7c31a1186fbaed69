import { milliseconds, type Duration } from "../base/duration.js";
import type { Kind } from "../schema/kind.js";
import { defineHandler, type AnyOptions } from "./define.js";
import { describeHandler, type AnyContext, type Definition, type RunControl } from "./definition.js";
import { TemporaryError } from "./errors.js";
import type { ExternalActions } from "./factories.js";

export interface AnyExternalOptions extends AnyOptions {
  readonly observe: (context: AnyContext) => unknown;
  readonly creationGrace?: Duration;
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
  if (!actions.delete) return main;
  const run: Definition["run"] = (context, control) => remove(external, context, control);
  return { ...main, cleanup: { ...main, type: "onDelete", after: [], every: undefined, prune: false, run } };
}

async function converge(external: External, context: AnyContext, control: RunControl): Promise<unknown> {
  let observed = await observe(external, context);
  if (observed === undefined && graceLeft(external, control) === 0) {
    if (external.grace > 0) await control.saveCreatedAt(Date.now());
    await create(external, context, control);
    observed = await observe(external, context);
  }
  if (observed === undefined) return awaitCreation(external, control);
  await control.saveCreatedAt(undefined);

  if (external.upToDate && !(await external.upToDate({ ...context, observed }))) {
    await external.update?.({ ...context, observed });
    observed = await observe(external, context);
    if (observed === undefined || !(await external.upToDate({ ...context, observed }))) {
      throw new TemporaryError("it is not up to date yet, although `update` succeeded");
    }
  }
  return external.status?.({ ...context, observed });
}

async function create(external: External, context: AnyContext, control: RunControl): Promise<void> {
  try {
    await external.create(context);
  } catch (error) {
    // Waiting out the grace would hide the failure, and restart its count of attempts.
    await control.saveCreatedAt(undefined);
    throw error;
  }
}

async function remove(external: External, context: AnyContext, control: RunControl): Promise<void> {
  const observed = await observe(external, context);
  if (observed === undefined) {
    // Something that was just created may be there without showing yet.
    if (graceLeft(external, control) > 0) awaitCreation(external, control);
    return;
  }
  await control.saveCreatedAt(undefined);
  await external.delete?.({ ...context, observed });
  if ((await observe(external, context)) !== undefined) {
    throw new TemporaryError("it is still there, although `delete` succeeded");
  }
}

/** Many clients answer null for "not found", so that means missing too. */
async function observe(external: External, context: AnyContext): Promise<unknown> {
  return (await external.observe(context)) ?? undefined;
}

function graceLeft({ grace }: External, control: RunControl): number {
  const createdAt = control.createdAt();
  return createdAt === undefined ? 0 : Math.max(0, createdAt + grace - Date.now());
}

function awaitCreation(external: External, control: RunControl): void {
  if (graceLeft(external, control) === 0) {
    throw new TemporaryError(
      "it is still missing, although `create` succeeded; if the service is slow to show it, set `creationGrace`",
    );
  }
  control.continueIn(Math.min(external.grace / 10, 5_000));
}
