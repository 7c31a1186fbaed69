import { resourcePath } from "../../src/client/paths.js";
import { cluster } from "../support/cluster.js";

/** A strict server-side apply of a built-in kind. */
export function applyManifest(manifest: any, query = "") {
  const { apiVersion, kind, metadata } = manifest;
  const resource = { apiVersion, plural: `${kind.toLowerCase()}s`, namespaced: Boolean(metadata.namespace) };
  const path = `${resourcePath(resource, metadata)}?fieldManager=test&fieldValidation=Strict${query}`;
  return cluster.request("PATCH", path, manifest, "application/apply-patch+yaml");
}
