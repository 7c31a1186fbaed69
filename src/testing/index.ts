export { ControlPlaneUnavailableError } from "./control-plane/binaries.js";
export {
  startControlPlane,
  type ControlPlane,
  type ControlPlaneOptions,
} from "./control-plane/control-plane.js";
export type { CrdSource } from "./control-plane/crds.js";
