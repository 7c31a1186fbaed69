// The API server encodes an object in the storage version whenever it is written, and skips the write if the stored
// bytes would stay the same. So a patch that changes nothing migrates an object, and its reply shows whether it did.
import { createHash } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { counted } from "../../../codegen/words.js";
import type { JsonObject } from "../../../src/base/json.js";
import { ApiError, ignoreNotFound } from "../../../src/client/errors.js";
import { listAll } from "../../../src/client/list.js";
import { groupVersionPath } from "../../../src/client/paths.js";
import type { Requester } from "../../../src/client/request.js";
import { getObject, updateObject } from "../../../src/client/write.js";
import { objectKey } from "../../../src/schema/content.js";
import type { Descriptor } from "../../../src/schema/kind.js";
import type { Stored } from "../../../src/schema/object.js";
import { checkUnchanged, crds, fieldManager, MigrationError, type Crd, type Version } from "./crd.js";

export interface RewriteOptions {
  /** Whether entries of `managedFields` that name another version are to name the storage version. */
  readonly updateManagedFields: boolean;
  readonly onProgress: (done: number, total: number) => void;
}

const concurrency = 8;
/** The CRD is read again after this many objects. */
const batchSize = 200;
const discoveryPatience = 60_000;

export class Rewriter {
  /** By uid, the resourceVersion at which an object is known to be in the storage version. */
  readonly seen = new Map<string, string>();
  readonly rewritten = new Set<string>();
  readonly managedElsewhere = new Set<string>();
  private readonly gone = new Set<string>();
  private readonly kind: Descriptor;

  constructor(
    private readonly server: Requester,
    private readonly crd: Crd,
    private readonly storage: Version,
    private readonly options: RewriteOptions,
  ) {
    const { group, names, scope } = crd.spec;
    const { kind, plural } = names;
    const apiVersion = `${group}/${storage.name}`;
    this.kind = { apiVersion, kind, plural, namespaced: scope === "Namespaced", schema: {} };
  }

  /** Waits until the API server no longer announces another version as the one that it stores. */
  async untilDiscovered(): Promise<void> {
    type Resources = { readonly resources: readonly { name: string; storageVersionHash?: string }[] };
    const { apiVersion, kind, plural } = this.kind;
    const { group, versions } = this.crd.spec;
    const outdated = versions
      .filter((version) => version !== this.storage)
      .map(({ name }) =>
        createHash("sha256").update(`${group}/${name}/${kind}`).digest().toString("base64", 0, 8),
      );
    for (
      const deadline = performance.now() + discoveryPatience;
      performance.now() < deadline;
      await setTimeout(250)
    ) {
      const request = { method: "GET", path: groupVersionPath(apiVersion) } as const;
      const list = await this.server.request<Resources>(request).catch(ignoreNotFound);
      const resource = list?.resources.find(({ name }) => name === plural);
      if (resource && !outdated.includes(resource.storageVersionHash ?? "")) return;
    }
    throw new MigrationError(`the API server does not store ${apiVersion} yet. Check the CRD's conditions`);
  }

  /** Patches each object that is new or has changed since the last pass. Resolves to how many that rewrote. */
  async pass(): Promise<number> {
    const pending = await this.list();
    const refusals: string[] = [];
    let [done, rewrites] = [0, 0];
    this.options.onProgress(done, pending.length);
    for (let start = 0; start < pending.length; start += batchSize) {
      // With another conversion, the next rewrite might lose data.
      checkUnchanged(this.crd, await getObject(this.server, crds, this.crd.metadata));
      const batch = pending.slice(start, start + batchSize).values();
      const work = async (): Promise<void> => {
        for (const object of batch) {
          try {
            if (await this.rewrite(object)) rewrites++;
          } catch (error) {
            if (!(error instanceof ApiError)) throw error;
            refusals.push(`${objectKey(object.metadata)}: ${error.message}`);
          }
          this.options.onProgress(++done, pending.length);
        }
      };
      await Promise.all(Array.from({ length: concurrency }, work));
    }
    if (refusals.length === 0) return rewrites;
    const message = `${counted(refusals.length, "object")} could not be rewritten. Fix that, and run this again`;
    throw new MigrationError(message, refusals.sort());
  }

  /** The whole list comes before any write, so that a continue token has little time to expire. */
  private async list(): Promise<Stored[]> {
    const pending = (object: Stored): Stored[] => {
      const { namespace, name, uid, resourceVersion } = object.metadata;
      if (this.seen.get(uid) === resourceVersion) return [];
      const slim = { metadata: { namespace, name, uid, resourceVersion } } as Stored;
      return [this.managedFieldsPatch(object) ? object : slim];
    };
    const selection = { metadataOnly: true };
    return (await listAll(this.server, this.kind, selection, (page) => page.flatMap(pending))).objects;
  }

  /** Says whether the stored bytes changed. */
  private async rewrite(object: Stored): Promise<boolean> {
    // Going through /status spares the object the webhooks on its spec, but cannot change managedFields.
    const viaStatus = this.storage.subresources?.status && !this.managedFieldsPatch(object);
    const options = { subresource: viaStatus ? "status" : undefined, fieldManager } as const;
    let before = object;
    const change = (latest: Stored): JsonObject => {
      before = latest;
      return this.managedFieldsPatch(latest) ?? {};
    };
    const after = await updateObject(this.server, this.kind, object, change, options);
    if (!after) {
      // An API server that does not serve the version yet answers 404 too, but the object is then listed again.
      if (this.gone.has(object.metadata.uid)) {
        throw new MigrationError(`${objectKey(object.metadata)} is listed, but not found. Run this again`);
      }
      this.gone.add(object.metadata.uid);
      return false;
    }
    const { uid, resourceVersion } = after.metadata;
    this.seen.set(uid, resourceVersion);
    if (this.isManagedElsewhere(after)) this.managedElsewhere.add(uid);
    else this.managedElsewhere.delete(uid);
    if (resourceVersion === before.metadata.resourceVersion) return false;
    this.rewritten.add(uid);
    return true;
  }

  private isManagedElsewhere({ metadata: { managedFields = [] } }: Stored): boolean {
    return managedFields.some(({ apiVersion }) => apiVersion !== this.kind.apiVersion);
  }

  /** Each manager keeps the fields that have the same path in the storage version. */
  private managedFieldsPatch(object: Stored): JsonObject | undefined {
    if (!this.options.updateManagedFields || !this.isManagedElsewhere(object)) return undefined;
    const { apiVersion } = this.kind;
    const managedFields = object.metadata.managedFields!.map((entry) => ({ ...entry, apiVersion }));
    return { metadata: { managedFields } };
  }
}
