import type { Logger } from "../base/logger.js";
import { toError } from "../base/to-error.js";
import { ignoreNotFound } from "../client/errors.js";
import { groupVersionPath } from "../client/paths.js";
import type { Transport } from "../client/transport.js";
import { groupOf, type Conversion } from "../handlers/webhooks/define.js";
import { mergePatch } from "../schema/merge-patch.js";
import { crdKind } from "./manifests.js";
import type { Objects } from "./objects.js";
import { missingRoutes } from "./routes.js";

/**
 * Replaces a CRD's `spec.conversion` by what `change` makes of it.
 *
 * @throws if the CRD is not installed.
 */
export async function setConversion(
  objects: Objects,
  name: string,
  change: (old: unknown) => unknown,
): Promise<void> {
  const crd = await objects.update<{ spec: { conversion?: unknown } }>(crdKind, { name }, ({ spec }) => {
    const conversion = mergePatch(spec.conversion, change(spec.conversion));
    return conversion && { spec: { conversion } };
  });
  if (!crd) throw new Error(`the CRD ${name} is not installed`);
}

/** Logs the served versions that no handlers lead to or from. Discovery needs no rights. It never rejects. */
export async function reportMissingRoutes(
  transport: Transport,
  crd: string,
  conversions: readonly Conversion[],
  log: Logger,
): Promise<void> {
  const { apiVersion, plural } = conversions[0]!.kind;
  const get = <Reply>(path: string): Promise<Reply | undefined> =>
    transport.request<Reply>({ method: "GET", path }).catch(ignoreNotFound);
  try {
    const group = await get<{ versions: { groupVersion: string }[] }>(`/apis/${groupOf(apiVersion)}`);
    const served = [];
    for (const { groupVersion } of group?.versions ?? []) {
      const list = await get<{ resources: { name: string }[] }>(groupVersionPath(groupVersion));
      if (list?.resources.some(({ name }) => name === plural)) served.push(groupVersion);
    }
    const complaint = missingRoutes(crd, conversions, served);
    if (complaint) log.error(complaint);
  } catch (thrown) {
    if (!transport.closed)
      log.warn({ error: toError(thrown).message }, `cannot learn which versions ${crd} has`);
  }
}
