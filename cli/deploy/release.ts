import { setTimeout } from "node:timers/promises";
import { InputError, reasonOf, type Notify } from "../../src/base/input-error.js";
import { own, type JsonObject } from "../../src/base/json.js";
import { ApiError, NotFoundError } from "../../src/client/errors.js";
import { listAll } from "../../src/client/list.js";
import { Transport, type KubeConfigSource } from "../../src/client/transport.js";
import { updateObject } from "../../src/client/write.js";
import { finalizerName, stateAnnotation } from "../../src/core/annotation.js";
import { watchedScope } from "../../src/engine/sources.js";
import { isGlob } from "../../src/handlers/namespaces.js";
import { inScope, kindId } from "../../src/handlers/scope.js";
import type { Operator } from "../../src/index.js";
import type { OperatorDefinition } from "../../src/operator/definition.js";
import type { Descriptor } from "../../src/schema/kind.js";
import type { Stored } from "../../src/schema/object.js";

export interface ReleaseOptions {
  /** Changes nothing, and only says what would change. Default: false. */
  readonly dryRun?: boolean | undefined;
  /** Also looks outside the operator's `namespaces`, where it may have worked before. Default: false. */
  readonly allNamespaces?: boolean | undefined;
  /** The cluster. Default: the operator's own `kubeConfig`, or else as for kubectl. */
  readonly kubeConfig?: KubeConfigSource | undefined;
  /** Told of each kind that the cluster does not serve. Default: nothing is. */
  readonly onNotice?: Notify | undefined;
}

export interface ReleasedObject {
  readonly kind: string;
  readonly namespace: string | undefined;
  readonly name: string;
  /** It had the finalizer, so it has delete handlers that will now not run. */
  readonly finalizer: boolean;
  /** It had the state annotation. */
  readonly state: boolean;
  /** Why it still has them, if it does. A dry run never sets it. */
  readonly error?: string;
}

interface Held {
  readonly descriptor: Descriptor;
  readonly object: Stored;
}

/** How long an operator that still runs is given to show it, by taking an object back. */
const reactionTime = 1_000;

/**
 * `crdkit release`: takes an operator's finalizer and stored state off all objects, and touches nothing else.
 * Stop the operator first, or it takes the objects for new ones.
 */
export async function release(operator: Operator, options: ReleaseOptions = {}): Promise<ReleasedObject[]> {
  const definition = operator["~definition"];
  const transport = new Transport({ kubeConfig: options.kubeConfig ?? definition.kubeConfig });
  try {
    const held = await findHeld(transport, definition, options);
    const errors = new Map<string, string>();
    if (!options.dryRun && held.length > 0) {
      for (const { descriptor, object } of held) {
        const change = (latest: Stored): JsonObject | undefined => releasingPatch(definition.name, latest);
        await updateObject(transport, descriptor, object, change, { fieldManager: definition.name }).catch(
          (error: unknown) => {
            if (!(error instanceof ApiError)) throw error;
            errors.set(object.metadata.uid, error.message);
          },
        );
      }
      await setTimeout(reactionTime);
      const remaining = await findHeld(transport, definition, { allNamespaces: options.allNamespaces });
      for (const { uid } of remaining.map(({ object }) => object.metadata)) {
        if (!errors.has(uid)) errors.set(uid, "it was taken back; stop the operator first");
      }
    }
    return held.map(({ descriptor: { kind }, object }) => {
      const { namespace, name, uid } = object.metadata;
      const error = errors.get(uid);
      return { kind, namespace, name, ...marksOn(object, definition.name), ...(error && { error }) };
    });
  } catch (error) {
    throw new InputError({ file: "the cluster" }, reasonOf(error), { cause: error });
  } finally {
    await transport.close();
  }
}

/** Label filters are ignored, since an object keeps its finalizer when it loses a label. */
async function findHeld(
  transport: Transport,
  operator: OperatorDefinition,
  { allNamespaces, onNotice }: ReleaseOptions,
): Promise<Held[]> {
  const held: Held[] = [];
  const operatorScope = operator.namespaces ? { namespaces: operator.namespaces } : {};
  for (const id of new Set(operator.handlers.map(({ kind }) => kindId(kind)))) {
    const handlers = operator.handlers.filter(({ kind }) => kindId(kind) === id);
    const descriptor = handlers[0]!.kind["~descriptor"];
    const namespaces =
      descriptor.namespaced && !allNamespaces ? watchedScope(operatorScope, handlers).namespaces : undefined;
    const isOurs = (object: Stored): boolean =>
      releasingPatch(operator.name, object) !== undefined &&
      inScope(namespaces ? { namespaces } : {}, object);
    try {
      for (const namespace of new Set(!namespaces || namespaces.some(isGlob) ? [undefined] : namespaces)) {
        const selection = { namespace, metadataOnly: true };
        const { objects } = await listAll(transport, descriptor, selection, (page) => page.filter(isOurs));
        for (const object of objects) held.push({ descriptor, object });
      }
    } catch (error) {
      if (!(error instanceof NotFoundError)) throw error;
      onNotice?.({ file: id }, "is skipped: the cluster does not serve it");
    }
  }
  return held;
}

function marksOn({ metadata }: Stored, operator: string): Pick<ReleasedObject, "finalizer" | "state"> {
  return {
    finalizer: metadata.finalizers?.includes(finalizerName(operator)) ?? false,
    state: own(metadata.annotations, stateAnnotation(operator)) !== undefined,
  };
}

function releasingPatch(operator: string, object: Stored): JsonObject | undefined {
  const { finalizer, state } = marksOn(object, operator);
  if (!finalizer && !state) return undefined;
  const finalizers = (object.metadata.finalizers ?? []).filter((name) => name !== finalizerName(operator));
  return {
    metadata: {
      ...(finalizer && { finalizers }),
      ...(state && { annotations: { [stateAnnotation(operator)]: null } }),
    },
  };
}
