import { jsonEqual } from "../../../src/base/json.js";
import { apiError } from "../../../src/client/errors.js";
import { applyMergePatch } from "../../../src/schema/merge-patch.js";

export interface Version {
  type: "ADDED" | "MODIFIED" | "DELETED";
  object: any;
}

/**
 * One name, and the few rules by which objects come and go under it: resource versions, generations, the status
 * subresource and finalizers. It is here so that the order of events can be chosen, and replayed. The
 * cluster tests and the soak show those rules, and the engine under them, on a real server.
 */
export class ModelServer {
  object: any;
  readonly history: Version[] = [];
  #uids = 0;

  constructor(
    readonly Kind: any,
    readonly statusSubresource: boolean,
  ) {}

  create(spec: object) {
    const { apiVersion, kind } = this.Kind;
    const metadata = { name: "one", namespace: "model", uid: `uid-${++this.#uids}`, generation: 1 };
    this.#commit("ADDED", { apiVersion, kind, metadata, spec });
  }

  /** Someone else's merge patch. */
  edit(patch: any) {
    this.#store(applyMergePatch(this.object, patch));
  }

  get() {
    if (!this.object) throw apiError("get", 404, {});
    return this.object;
  }

  /** The operator's merge patch. */
  patch({ status, ...rest }: any, toStatus: boolean) {
    const { resourceVersion = this.get().metadata.resourceVersion } = rest.metadata;
    if (resourceVersion !== this.get().metadata.resourceVersion) throw apiError("patch", 409, {});
    const effective = toStatus ? { status } : this.statusSubresource || !status ? rest : { ...rest, status };
    return this.#store(applyMergePatch(this.object, effective));
  }

  #store(patched: any) {
    const counted = ({ spec, status }: any) => (this.statusSubresource ? spec : { spec, status });
    const generation =
      patched.metadata.generation + (jsonEqual(counted(patched), counted(this.object)) ? 0 : 1);
    const next = { ...patched, metadata: { ...patched.metadata, generation } };
    if (!next.metadata.deletionTimestamp || next.metadata.finalizers?.length > 0)
      return this.#commit("MODIFIED", next);
    this.#commit("DELETED", this.object);
    this.object = undefined;
    return next;
  }

  #commit(type: Version["type"], object: any) {
    const metadata = { ...object.metadata, resourceVersion: String(this.history.length + 1) };
    this.object = { ...object, metadata };
    this.history.push({ type, object: this.object });
    return this.object;
  }
}
