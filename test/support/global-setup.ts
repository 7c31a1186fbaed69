import type { TestProject } from "vitest/node";
import { Client } from "../../src/client/client.js";
import { ControlPlaneUnavailableError } from "../../src/testing/control-plane/binaries.js";
import { startControlPlane } from "../../src/testing/control-plane/control-plane.js";

declare module "vitest" {
  interface ProvidedContext {
    /** Absent where no control plane can be had. */
    controlPlane?: { kubeConfig: string; version: string };
  }
}

/** Starts the one control plane that all *.cluster.test.ts files share. */
export default async function setup(project: TestProject) {
  try {
    const { kubeConfig, version, stop } = await startControlPlane();
    await allowBlockingAnyOwner(kubeConfig);
    project.provide("controlPlane", { kubeConfig, version });
    return stop;
  } catch (error) {
    if (!(error instanceof ControlPlaneUnavailableError) || process.env.CI === "true") throw error;
    // Said last, where it is seen.
    return () =>
      console.warn(
        `\nLEFT OUT: every test that needs an API server (*.cluster.test.ts).\n${error.message}\n`,
      );
  }
}

/**
 * The server's check of `blockOwnerDeletion` learns of new kinds only every 30 s, and tests keep installing
 * them. It does not look the kind up for an account with this right. Its check for `delete` still applies.
 */
async function allowBlockingAnyOwner(kubeConfig: string) {
  const client = new Client({ kubeConfig });
  const metadata = { name: "block-any-owner" };
  const create = (plural: string, fields: object) =>
    client.request({
      method: "POST",
      path: `/apis/rbac.authorization.k8s.io/v1/${plural}`,
      body: { metadata, ...fields },
    });
  await create("clusterroles", {
    rules: [{ apiGroups: ["*"], resources: ["*/finalizers"], verbs: ["update"] }],
  });
  await create("clusterrolebindings", {
    roleRef: { kind: "ClusterRole", ...metadata },
    subjects: [{ kind: "Group", name: "system:serviceaccounts" }],
  });
  await client.close();
}
