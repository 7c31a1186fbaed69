import { existsSync } from "node:fs";
import { counted } from "../../codegen/words.js";
import { InputError, reasonOf } from "../../src/base/input-error.js";
import { pause } from "../../src/client/abort.js";
import { manifestOf } from "../../src/crd/bundle.js";
import { applyMergePatch } from "../../src/schema/merge-patch.js";
import { ControlPlaneUnavailableError } from "../../src/testing/control-plane/binaries.js";
import { startControlPlane, type ControlPlane } from "../../src/testing/control-plane/control-plane.js";
import { startOperatorProcess, type OperatorProcess } from "./operator-process.js";
import { Project, type ProjectOptions } from "./project.js";

export interface DevOptions extends ProjectOptions {
  readonly rbac: boolean;
  readonly workloads: boolean;
  readonly signal: AbortSignal;
  /** Gets the path of an administrator's kubeconfig, once the CRDs are served. */
  readonly onReady: (kubeConfig: string) => void;
  readonly onProgress: (message: string) => void;
  /** Gets failures that the next change to a file may fix. */
  readonly onError: (message: string) => void;
}

const pollMilliseconds = 400;

/** Runs an operator on a control plane of its own until `signal` aborts. It reads no kubeconfig of the user's. */
export async function dev(file: string, options: DevOptions): Promise<void> {
  if (!existsSync(file)) throw new InputError({ file }, "cannot be read: no such file or folder");
  const project = new Project(file, options);
  await regenerate(project, options);
  const crdState = await project.crdState();
  const crds = await crdsOf(project);

  options.onProgress("Starting a local control plane…");
  const plane = await startPlane(crds, options);
  try {
    options.onReady(plane.kubeConfig);
    await restartOnChange(file, project, crdState, plane, options);
  } finally {
    await plane.stop();
  }
}

async function restartOnChange(
  file: string,
  project: Project,
  crdState: string,
  plane: ControlPlane,
  options: DevOptions,
): Promise<void> {
  const { signal, rbac, onProgress, onError } = options;
  let codeState: string | undefined;
  let running: OperatorProcess | undefined;
  const onFailure = (reason: string): void => onError(`${reason.replace(/\.$/, "")}. Waiting for a change.`);
  try {
    for (; !signal.aborted; await pause(pollMilliseconds, signal)) {
      if (crdState !== (crdState = await project.crdState())) {
        try {
          await regenerate(project, options);
          await plane.installCrds(await crdsOf(project));
        } catch (error) {
          onError(reasonOf(error));
        }
      }
      if (codeState === (codeState = await project.codeState())) continue;
      if (running) onProgress("Restarting the operator…");
      await running?.stop();
      running = startOperatorProcess({ file, kubeConfig: plane.kubeConfig, rbac }, onFailure);
    }
  } finally {
    await running?.stop();
  }
}

async function regenerate(project: Project, { out, onProgress }: DevOptions): Promise<void> {
  const { written = [], crdFiles } = (await project.regenerate()) ?? {};
  for (const path of crdFiles?.written ?? []) onProgress(`Wrote ${path}.`);
  for (const path of crdFiles?.removed ?? []) onProgress(`Removed ${path}.`);
  if (written.length > 0) onProgress(`Generated ${counted(written.length, "file")} in ${out}.`);
}

/** The Service that a CRD names for conversion does not exist here. The operator registers its own webhook. */
async function crdsOf(project: Project): Promise<object[]> {
  return (await project.crds()).map(
    (crd) => applyMergePatch(manifestOf(crd), { spec: { conversion: null } }) as object,
  );
}

async function startPlane(
  crds: readonly object[],
  { workloads, onProgress }: DevOptions,
): Promise<ControlPlane> {
  try {
    if (workloads) return await startControlPlane({ crds, workloads });
    return await startControlPlane({ crds, garbageCollection: true }).catch(async (error: unknown) => {
      if (!(error instanceof ControlPlaneUnavailableError)) throw error;
      const plane = await startControlPlane({ crds });
      onProgress("There is no kube-controller-manager, so the children of deleted objects will stay.");
      return plane;
    });
  } catch (error) {
    throw new InputError({ file: "the local control plane" }, reasonOf(error), { cause: error });
  }
}
