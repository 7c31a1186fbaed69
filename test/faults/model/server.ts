import { isRecord, jsonEqual } from "../../../src/base/json.js";
import { apiError } from "../../../src/client/errors.js";
import { applyMergePatch } from "../../../src/schema/merge-patch.js";

export interface Version {
  type: "ADDED" | "MODIFIED" | "DELETED";
  object: any;
}

export type Policy = "Background" | "Foreground" | "Orphan";
const policyFinalizers = { Background: [], Foreground: ["foregroundDeletion"], Orphan: ["orphan"] };

export const controllerOf = (object: any) =>
  object?.metadata.ownerReferences?.find((owner) => owner.controller)?.uid;

/**
 * The few rules by which objects come and go: resource versions, preconditions, the status subresource, finalizers
 * and the garbage collector. It is here so that the order of events can be chosen, and replayed. The cluster tests
 * and the soak show those rules, and the engine under them, on a real server. Names are unique within a kind.
 */
export class ModelServer {
  readonly history: Version[] = [];
  readonly #objects = new Map<string, any>();
  #uids = 0;

  constructor(readonly statusSubresource: boolean) {}

  /** Version 1 is no object's, as on a real server. */
  get revision() {
    return this.history.length + 1;
  }

  get(kind: string, name: string) {
    return this.#objects.get(`${kind} ${name}`);
  }

  list(kind?: string) {
    return [...this.#objects.values()].filter((object) => !kind || object.kind === kind);
  }

  /** Each state that a name has been in since a revision. Undefined stands for no object. */
  statesSince(revision: number, kind: string, name: string) {
    const states: any[] = [undefined];
    this.history.forEach(({ type, object }, index) => {
      if (object.kind !== kind || object.metadata.name !== name) return;
      if (index + 2 <= revision) states.length = 0;
      states.push(type === "DELETED" ? undefined : object);
    });
    return states;
  }

  create(object: any) {
    const uid = `${(++this.#uids * 0x9e37).toString(16)}-uid`;
    return this.#commit("ADDED", {
      ...object,
      metadata: { namespace: "model", ...object.metadata, uid, generation: 1 },
    });
  }

  /** Someone else's merge patch. */
  edit(object: any, patch: any) {
    return this.#store(object, applyMergePatch(object, patch));
  }

  /** The operator's merge patch. */
  patch(object: any, { status, ...rest }: any, toStatus: boolean) {
    this.#check(object, rest.metadata ?? {});
    const effective = toStatus ? { status } : this.statusSubresource || !status ? rest : { ...rest, status };
    return this.edit(object, effective);
  }

  /** One manager's apply, which here replaces all but the status and the finalizers. Some names have a fixed spec. */
  apply(live: any, body: any, manager: string) {
    const { apiVersion, kind, metadata, ...content } = body;
    const { name, namespace, uid, resourceVersion, ...applied } = metadata;
    const managedFields = [
      { manager, operation: "Apply", fieldsV1: fieldsOf({ ...content, metadata: applied }) },
    ];
    if (!live && uid) throw apiError("apply", 409, {});
    if (!live) return this.create({ ...body, metadata: { ...metadata, managedFields } });
    this.#check(live, metadata);
    if (name.startsWith("immutable.") && !jsonEqual(live.spec, body.spec))
      throw apiError("apply", 422, { message: "immutable", details: { causes: [{ field: "spec.size" }] } });
    const { ownerReferences, labels, annotations, ...kept } = live.metadata;
    return this.#store(live, { ...live, ...content, metadata: { ...kept, ...applied, managedFields } });
  }

  delete(object: any, policy: Policy = "Background", preconditions = {}) {
    this.#check(object, preconditions);
    if (object.metadata.deletionTimestamp) return;
    const finalizers = [...(object.metadata.finalizers ?? []), ...policyFinalizers[policy]];
    this.edit(object, { metadata: { deletionTimestamp: "2030-01-01T00:00:00Z", finalizers } });
  }

  /** One step of the garbage collector. Says whether it had one to take. */
  collect(): boolean {
    const objects = this.list();
    for (const child of objects.filter(
      (object) => controllerOf(object) && !object.metadata.deletionTimestamp,
    )) {
      const owner = objects.find(({ metadata }) => metadata.uid === controllerOf(child));
      const finalizers = owner?.metadata.finalizers ?? [];
      if (finalizers.includes("orphan")) this.edit(child, { metadata: { ownerReferences: null } });
      else if (!owner || finalizers.includes("foregroundDeletion")) this.delete(child);
      else continue;
      return true;
    }
    const isCollectors = (name: string) => name === "orphan" || name === "foregroundDeletion";
    const done = objects.find(({ metadata }) => metadata.finalizers?.some(isCollectors));
    if (done)
      this.edit(done, {
        metadata: { finalizers: done.metadata.finalizers.filter((name) => !isCollectors(name)) },
      });
    return done !== undefined;
  }

  #check(object: any, { uid, resourceVersion }: any) {
    if (!object) throw apiError("write", 404, {});
    const { metadata } = object;
    if (
      (uid ?? metadata.uid) !== metadata.uid ||
      (resourceVersion ?? metadata.resourceVersion) !== metadata.resourceVersion
    )
      throw apiError("write", 409, {});
  }

  #store(before: any, patched: any) {
    if (jsonEqual(before, patched)) return before;
    const counted = ({ spec, status }: any) => (this.statusSubresource ? spec : { spec, status });
    const generation = before.metadata.generation + (jsonEqual(counted(patched), counted(before)) ? 0 : 1);
    const next = { ...patched, metadata: { ...patched.metadata, generation } };
    if (!next.metadata.deletionTimestamp || next.metadata.finalizers?.length > 0)
      return this.#commit("MODIFIED", next);
    this.#commit("DELETED", before);
    return next;
  }

  #commit(type: Version["type"], changed: any) {
    const object = {
      ...changed,
      metadata: { ...changed.metadata, resourceVersion: String(this.revision + 1) },
    };
    const key = `${object.kind} ${object.metadata.name}`;
    if (type === "DELETED") this.#objects.delete(key);
    else this.#objects.set(key, object);
    this.history.push({ type, object });
    return object;
  }
}

function fieldsOf(value: unknown, name?: string): object {
  if (name === "ownerReferences")
    return Object.fromEntries((value as any[]).map(({ uid }) => [`k:{"uid":"${uid}"}`, {}]));
  return isRecord(value)
    ? Object.fromEntries(Object.entries(value).map(([key, member]) => [`f:${key}`, fieldsOf(member, key)]))
    : {};
}
