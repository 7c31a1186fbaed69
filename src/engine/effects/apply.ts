import { copyWith, jsonEqual } from "../../base/json.js";
import { checkOptions } from "../../base/options.js";
import type { Store } from "../../cache/store.js";
import {
  InvalidError,
  isDeniedByAdmission,
  isNamespaceTerminating,
  isOwnerChangeForbidden,
} from "../../client/errors.js";
import {
  asChild,
  isRunningJob,
  nextStep,
  recreates,
  refuseMalformed,
  whyNotRecreated,
  type ChildStep,
  type ApplyCall,
} from "../../core/apply.js";
import type { Child } from "../../core/children.js";
import { digest } from "../../core/digest.js";
import { hasFinalizer } from "../../core/metadata.js";
import { clearingPatch } from "../../core/obstacles.js";
import { controllerOf, isElsewhere } from "../../core/ownership.js";
import { inheritingPatch } from "../../core/take-over.js";
import { traitsOf } from "../../core/traits.js";
import { PermanentError, Waiting } from "../../handlers/errors.js";
import type { ChildOptions } from "../../handlers/run-context.js";
import { inScope, kindId } from "../../handlers/scope.js";
import { contentOfMetadata, isTerminating } from "../../schema/content.js";
import type { KubernetesObject, Stored } from "../../schema/object.js";
import { childKey, mostAttempts, removeChild, writeChild } from "./children.js";
import { explained } from "./explain-refusal.js";
import type { Run } from "./run.js";

/** How long a namespace is taken to be terminating before the server is asked again. */
const terminatingFor = 10_000;

/** Every request names the version of the child that it was decided from, so a stale cache costs only a read. */
export async function applyChild(
  run: Run,
  given: KubernetesObject,
  options: ChildOptions = {},
): Promise<Stored> {
  const { worker, handler } = run;
  const { sources, cache, former } = worker.services;
  run.assertMayAct("apply");
  if (worker.state.phase === "gone") throw new Error("apply was called after the object had been deleted");
  checkOptions("apply", options, { once: true, keep: true, adopt: true });
  const stores = sources.ofKind(handler, "owns", kindId(given));
  const store = stores[0]!;
  const { descriptor } = store;
  const child = asChild(run.applier, descriptor, given);
  const key = childKey(child);
  checkReach(run, stores, child);
  noteApplied(run, key, child, options);

  // The server rewrites some values (0.5 becomes "500m"), which only the memory of its answer can tell.
  const memory = `${handler.key} ${key}`;
  const isRewrite = (desired: Child, live: Stored): boolean =>
    worker.rewrites?.has(memory) === true && worker.rewrites.get(memory) === pairDigest(desired, live);
  let live = stores.at(-1)!.loaded
    ? await worker.readsOf(handler).load(stores, child.metadata, true)
    : stores.map((one) => one.read(child.metadata)).find((object) => object);
  let ownerVersion: string | undefined;
  for (let attempt = 1; attempt <= mostAttempts; attempt++) {
    const call = copyWith(run.applier, { descriptor, child, options, former, ownerVersion });
    if (live && isTerminating(live) && recreates(handler, descriptor)) waitForChild(run, live, "to go");
    const step = nextStep(call, live, isRewrite);
    if (!step) return live!;

    const desired = step.action === "apply" ? step.desired : undefined;
    if (desired) refuseMalformed(descriptor, desired);
    if (step.changesOwner) await run.confirm("apply");
    // As in `get(Secret, ref) ?? apply(secretWithRandomPassword)`, the content may rest on that read.
    if (desired && worker.readsOf(handler).wasRewritten(store, child.metadata))
      run.wait(`${key} changed after the handler had read it`);
    try {
      const written = await send(run, store, child, live, step);
      const next = written && nextStep(call, written, () => false);
      if (written && !next && !isTerminating(written)) return written;
      if (written && desired && next?.action === "apply")
        (worker.rewrites ??= new Map()).set(memory, pairDigest(desired, written));
      live = written ?? (await cache.refresh(descriptor, child.metadata));
    } catch (error) {
      if (live && isOwnerChangeForbidden(error)) ownerVersion = formerOwnerVersion(call, live, run, error);
      else if (!(error instanceof InvalidError && live && desired))
        throw await explained(error, descriptor, desired);
      else live = await overcome(run, store, call, { live, desired, manager: step.manager, error });
    }
  }
  throw new Error(`cannot apply ${key}: someone else keeps changing it`);
}

/** The object is about to be deleted too, so that is no failure. But a delete handler would hold the namespace up. */
export function inTerminatingNamespace({ handler }: Run): Waiting | undefined {
  if (traitsOf(handler).stage !== "live") return undefined;
  return new Waiting("nothing can be created in a namespace that is being deleted", terminatingFor);
}

function checkReach(run: Run, stores: readonly Store[], child: Child): void {
  const { worker, handler } = run;
  const { name, namespace } = child.metadata;
  const what = `cannot apply ${child.kind} "${name}"`;
  if (stores[0]!.optional && !worker.readsOf(handler).ask(["installed", kindId(child)], "run"))
    throw new PermanentError(`${what}: the kind is not installed; ask \`installed(${child.kind})\` first`);
  if (!isElsewhere(run.object.metadata, child.metadata)) return;
  if (!stores.some(({ scope: { namespaces } }) => inScope({ ...(namespaces && { namespaces }) }, child)))
    throw new PermanentError(
      `${what}: namespace ${namespace} is not watched; name it with ${child.kind}.where({ namespaces })`,
    );
  // Nothing else would ever delete the child.
  if (!hasFinalizer(worker.services.name, worker.object))
    run.wait("the finalizer must be on before a child is made elsewhere", terminatingFor);
}

function noteApplied(run: Run, key: string, child: Child, { once }: ChildOptions): void {
  const earlier = run.applied?.get(key);
  if (earlier && !once && !traitsOf(run.handler).background && !jsonEqual(earlier, child)) {
    const message = `${key} is applied twice in one run, with different content, and so changes back and forth`;
    run.worker.warnOnce(message, { handler: run.handler.id });
  }
  (run.applied ??= new Map()).set(key, child);
}

/** Undefined if the child was not as known. */
async function send(
  run: Run,
  store: Store,
  child: Child,
  live: Stored | undefined,
  step: ChildStep,
): Promise<Stored | undefined> {
  const { cluster, terminatingNamespaces, former } = run.worker.services;
  const { descriptor } = store;
  const { namespace = "" } = child.metadata;
  if (step.action === "inherit") {
    // The cache lacks other managers' entries, which the patch must keep.
    const { object } = await cluster.read(descriptor, child.metadata);
    if (object?.metadata.resourceVersion !== live?.metadata.resourceVersion) return undefined;
    step = { ...step, action: "patch", patch: inheritingPatch(former, object!, step.manager) };
  }
  const futile =
    !live && (terminatingNamespaces.get(namespace) ?? 0) > run.worker.now && inTerminatingNamespace(run);
  if (futile) run.wait(futile.message, futile.delay);
  try {
    return await writeChild(run, store, child.metadata, () =>
      step.action === "apply"
        ? cluster.apply(descriptor, step.body, step.manager)
        : cluster.patch(descriptor, live!, step.patch, step.manager),
    );
  } catch (error) {
    if (!isNamespaceTerminating(error)) throw error;
    for (const [other, until] of terminatingNamespaces)
      if (until < run.worker.now) terminatingNamespaces.delete(other);
    terminatingNamespaces.set(namespace, run.worker.now + terminatingFor);
    throw error;
  }
}

/** The new version is tried first, since the garbage collector cannot follow one that is no longer served. */
function formerOwnerVersion(
  { parent, descriptor, ownerVersion }: ApplyCall,
  live: Stored,
  { worker }: Run,
  error: Error,
): string {
  const owner = controllerOf(live);
  const right = `the operator needs the right to delete ${descriptor.plural}`;
  if (owner?.uid !== parent.metadata.uid || owner.apiVersion === (ownerVersion ?? parent.apiVersion))
    throw Object.assign(error, {
      message: `${error.message}. To change whose child it is, ${right}: add that to \`permissions\``,
    });
  worker.warnOnce(
    "its children still name it in an older API version, and will not be collected once that is no longer served. " +
      `To update them, ${right}.`,
  );
  return owner.apiVersion;
}

interface Refusal {
  readonly live: Stored;
  readonly desired: Child;
  readonly manager: string;
  readonly error: InvalidError;
}

/** The server refuses to change the live child so. Resolves to the child once the way may be clear, or rejects. */
async function overcome(
  run: Run,
  store: Store,
  call: ApplyCall,
  refusal: Refusal,
): Promise<Stored | undefined> {
  const { live, desired, error } = refusal;
  const { descriptor } = store;
  const { cache, cluster } = run.worker.services;
  if (isDeniedByAdmission(error)) throw error;
  if (await clearWay(run, store, refusal))
    return cache.refresh(descriptor, live.metadata, run.worker.readsOf(run.handler));

  // What is valid as a new object was refused for what it changes. That needs no knowledge of the server's words.
  run.assertMayAct("apply");
  if (!(await cluster.wouldCreate(descriptor, desired))) throw error;
  const hindrance = whyNotRecreated(call, live);
  if (hindrance)
    throw Object.assign(error, {
      message: `${error.message}. This cannot be changed on the existing ${descriptor.kind}. ${hindrance}`,
    });
  if (isRunningJob(descriptor, live)) waitForChild(run, live, "to finish, before it is made again");

  await run.confirm("recreate", { reads: true });
  // A StatefulSet's successor takes its Pods over, and replaces them one by one.
  const policy = kindId(descriptor) === "apps/v1/StatefulSet" ? "Orphan" : "Background";
  const { done, left } = await removeChild(run, store, live, { action: "delete" }, policy);
  if (done)
    run.log.info(
      { child: childKey(live) },
      "deleted a child to make it again, as an immutable field must change",
    );
  return left;
}

/** Whether fields that were in the apply's way may have gone. */
async function clearWay(
  run: Run,
  store: Store,
  { live, desired, manager, error }: Refusal,
): Promise<boolean> {
  const { cluster } = run.worker.services;
  const patch = clearingPatch(desired, live, error.causes);
  const send = (object: Stored, change: object): Promise<Stored | undefined> =>
    writeChild(run, store, live.metadata, () => cluster.patch(store.descriptor, object, change, manager));
  try {
    const cleared = patch && (await send(live, patch));
    // The patch's own claim on those fields would keep them after a later apply has dropped them.
    const managedFields = cleared?.metadata.managedFields?.filter(
      (entry) => entry.manager !== manager || entry.operation !== "Update",
    );
    if (cleared && managedFields?.length) await send(cleared, { metadata: { managedFields } });
    return patch !== undefined;
  } catch (thrown) {
    if (thrown instanceof InvalidError) return false;
    throw thrown;
  }
}

function waitForChild(run: Run, { apiVersion, kind, metadata }: Stored, what: string): never {
  const { name, namespace } = metadata;
  const watched = run.worker
    .readsOf(run.handler)
    .ask(["get", kindId({ apiVersion, kind }), { name, namespace }], "run");
  return run.wait(`waiting for ${kind} ${name} ${what}`, watched ? Infinity : 1_000);
}

function pairDigest(desired: Child, live: Stored): string {
  return digest("", [desired, { ...live, metadata: contentOfMetadata(live.metadata), status: undefined }]);
}
