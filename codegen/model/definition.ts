import type { Descriptor } from "../../src/schema/kind.js";

/** One version of one kind, as read from a CRD or from a cluster. Its schema still has descriptions. */
export interface KindDefinition extends Descriptor {
  /** Set if the version is deprecated: the CRD's warning, or "" if it gives none. */
  readonly deprecated?: string;
}
