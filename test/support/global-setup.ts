import type { TestProject } from "vitest/node";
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
