import { setTimeout } from "node:timers/promises";
import type { Requester } from "../../src/client/request.js";
import { getObject, updateObject } from "../../src/client/write.js";
import type { JsonObject } from "../../src/base/json.js";
import type { Stored } from "../../src/schema/object.js";
import {
  checkUnchanged,
  crds,
  fieldManager,
  MigrationError,
  type Crd,
  type Version,
} from "./migration/crd.js";
import { prunedFields } from "./migration/pruned-fields.js";
import { Rewriter, type RewriteOptions } from "./migration/rewriter.js";

export interface MigrateOptions extends RewriteOptions {
  /** Whether `server` sends every write as a dry run. */
  readonly dryRun: boolean;
  /** How long other API servers get to learn of the storage version, in milliseconds. */
  readonly settle: number;
  /** Whether to go on although a rewrite would prune fields that only an old version has. */
  readonly dropFields: boolean;
  /** Whether the operator has `onConvert` handlers for the CRD, which must then be in use. */
  readonly converted: boolean;
}

export interface Migration {
  /** The storage version. */
  readonly to: string;
  /** The other stored versions. */
  readonly from: readonly string[];
  readonly objects: number;
  /** The others were in the storage version already. A dry run cannot tell. */
  readonly rewritten: number;
  /** How many name another version in `managedFields`. Server-side apply fails on them once that is removed. */
  readonly managedElsewhere: number;
}

const mostPasses = 5;

/**
 * `crdkit migrate`: rewrites a CRD's objects in its storage version, and then trims `status.storedVersions`.
 * The trim is the last request, so an interruption loses nothing.
 *
 * @throws MigrationError unless every object is known to be in the storage version.
 */
export async function migrate(server: Requester, name: string, options: MigrateOptions): Promise<Migration> {
  const crd = (await getObject(server, crds, { name })) as Crd | undefined;
  if (!crd)
    throw new MigrationError("there is no such CRD. Give its full name, as `kubectl get crds` shows it");
  const storage = crd.spec.versions.find((version) => version.storage)!;
  const old = crd.spec.versions.filter(
    (version) => version !== storage && crd.status.storedVersions.includes(version.name),
  );
  const versions = { to: storage.name, from: old.map((version) => version.name) };
  if (old.length === 0 && !options.updateManagedFields)
    return { ...versions, objects: 0, rewritten: 0, managedElsewhere: 0 };

  refuseLosses(crd, storage, old, options);
  const rewriter = new Rewriter(server, crd, storage, options);
  await rewriter.untilDiscovered();
  if (!options.dryRun && old.length > 0) await setTimeout(options.settle);
  await rewriter.pass();
  // An API server that lags behind stores what it is sent in an old version, and a later pass has to rewrite that.
  for (let pass = 2; !options.dryRun && (await rewriter.pass()) > 0; pass++) {
    if (pass < mostPasses) continue;
    throw new MigrationError(
      `objects still needed rewriting after ${mostPasses} passes. An API server may not be storing ` +
        `${storage.name} yet, or a mutating webhook changes objects on every write. Check both, and run this again`,
    );
  }

  const trim = (latest: Stored): JsonObject => {
    checkUnchanged(crd, latest);
    return { status: { storedVersions: [storage.name] } };
  };
  checkUnchanged(crd, await updateObject(server, crds, crd, trim, { subresource: "status", fieldManager }));
  const { seen, rewritten, managedElsewhere } = rewriter;
  return {
    ...versions,
    objects: seen.size,
    rewritten: rewritten.size,
    managedElsewhere: managedElsewhere.size,
  };
}

function refuseLosses(
  { spec }: Crd,
  storage: Version,
  old: readonly Version[],
  options: MigrateOptions,
): void {
  if (!storage.served) {
    // In any other version, each object would be converted there and back.
    throw new MigrationError(`its storage version ${storage.name} is not served. Set \`served: true\` on it`);
  }
  if (spec.conversion?.strategy === "Webhook") return;
  if (options.converted) {
    throw new MigrationError(
      "the operator converts it, but its conversion strategy is None. Deploy the operator first",
    );
  }
  const lost = new Set(
    old.flatMap(({ schema }) =>
      prunedFields(schema?.openAPIV3Schema ?? {}, storage.schema?.openAPIV3Schema ?? {}),
    ),
  );
  if (lost.size === 0 || options.dropFields) return;
  throw new MigrationError(
    `it has no conversion webhook, and ${storage.name} lacks ${[...lost].join(", ")}, which a rewrite would ` +
      "erase. Set up conversion, or accept the loss with --drop-fields",
  );
}
