import type { AnyReads, Definition } from "../../handlers/definition.js";
import type { Reader } from "../../cache/reader.js";
import { PermanentError } from "../../handlers/errors.js";
import type { Index } from "../../handlers/indices.js";
import type { Kind } from "../../schema/kind.js";
import type { Ref } from "../../schema/object.js";
import { withSpec } from "../spec.js";
import type { ObjectWorker } from "../worker.js";

/** @param reader Gives the reader to record a read with, or undefined once the evaluation is over. */
export function trackedReads(
  worker: ObjectWorker,
  handler: Definition,
  reader: () => Reader | undefined,
): AnyReads {
  const { sources } = worker.controller.services;
  const { uid, namespace } = worker.object.metadata;
  return {
    lookup: (index: Index, key: string) =>
      sources
        .view(index)
        .read(key, reader())
        .map((object) => withSpec(index.kind["~descriptor"], object)),
    children: (kind: Kind) => sources.owned(handler, kind).children().read(uid, reader()),
    get: (kind: Kind, ref: Ref) =>
      sources
        .readable(handler, kind)
        .read({ name: ref.name, namespace: ref.namespace ?? namespace ?? noNamespace(kind) }, reader()),
  } as AnyReads;
}

/** A cluster-scoped object has no namespace to lend, and the read would miss for ever. */
function noNamespace({ kind, namespaced }: Kind): undefined {
  if (namespaced) throw new PermanentError(`cannot get a ${kind}: the ref needs a namespace`);
}
