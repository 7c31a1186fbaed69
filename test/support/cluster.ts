import { describe, inject } from "vitest";
import { Client } from "../../src/client/client.js";
import type { ApiRequest } from "../../src/client/request.js";
import type { Operator } from "../../src/operator/operator.js";
import type { Ref } from "../../src/schema/object.js";
import { kubeConfigFor } from "../../src/testing/control-plane/accounts.js";
import { installCrds, type CrdSource } from "../../src/testing/control-plane/crds.js";
import { kubeConfigForOperator } from "../../src/testing/control-plane/operator-account.js";
import { newNamespace } from "../../src/testing/new-namespace.js";

const plane = inject("controlPlane");
// Never undefined, which would mean the user's own cluster.
const kubeConfig = plane?.kubeConfig ?? "/no-control-plane";
const client = new Client({ kubeConfig, fieldManager: "test" });

/** `describe`, but skipped where there is no control plane. */
export const describeCluster = describe.skipIf(plane === undefined);

/** The shared control plane. It collects no garbage. Use a namespace and a CRD group of your own. */
export const cluster = {
  kubeConfig,
  client,
  /** Such as "1.34.3". */
  version: plane?.version ?? "",
  installCrds: (crds: CrdSource | readonly CrdSource[]) => installCrds(client, crds),
  kubeConfigFor: (serviceAccount: Ref) => kubeConfigFor(kubeConfig, serviceAccount),
  kubeConfigForOperator: (operator: Operator, namespace?: string) =>
    kubeConfigForOperator(kubeConfig, operator, namespace),

  /** A raw call, which rejects with ApiError. `path` may have a query. PATCH is a merge patch unless told otherwise. */
  request: (method: ApiRequest["method"], path: string, body?: unknown, contentType?: string) =>
    client.request<any>({ method, path, body, contentType }),

  newNamespace: () => newNamespace(client, "test-"),
};
