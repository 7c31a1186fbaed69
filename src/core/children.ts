import { copyWith, type JsonObject } from "../base/json.js";
import type { Definition } from "../handlers/definition.js";
import { isTerminating } from "../schema/content.js";
import { mergePatch } from "../schema/merge-patch.js";
import type { KubernetesObject, Ref, Stored } from "../schema/object.js";
import { digest } from "./digest.js";
import { claimOn, managersOn, withOwnership, type Ownership } from "./ownership.js";

export type Child = KubernetesObject & { readonly metadata: Ref };

/** Who applies children: one handler, for one parent. */
export interface Applier {
  readonly operator: string;
  readonly handler: Definition;
  readonly parent: Stored;
}

const longestManager = 128;

/** The handler's own field manager, then those of its former ids. Stored on children, so they never change. */
export function managersOf({ operator, handler: { key, formerKeys } }: Applier): string[] {
  return [key, ...formerKeys].map((name) => {
    const readable = `${operator}/${name}`;
    const fits = readable.length <= longestManager && /^[ -~]+$/.test(readable);
    return fits ? readable : `${operator}/${digest("", name)}`;
  });
}

/** What becomes of a child that the handler no longer applies: one that was adopted is only let go. */
export function pruning(applier: Applier, child: Stored): Removal | undefined {
  const { operator, parent } = applier;
  const [writers, managers] = [managersOn(operator, child), managersOf(applier)];
  const oursAlone = writers.length > 0 && writers.every((manager) => managers.includes(manager));
  return oursAlone && !parent.metadata.finalizers?.includes("orphan")
    ? removal(applier, child, false)
    : undefined;
}

export type Removal =
  { readonly action: "delete" } | { readonly action: "release"; readonly patch: JsonObject };

/** Undefined for a child that is kept, already going, or not this parent's. */
export function removal(applier: Applier, child: Stored, orphans: boolean): Removal | undefined {
  const claim = claimOn(applier.operator, applier.parent, child);
  if (claim.by !== "this parent" || claim.keep || isTerminating(child)) return undefined;
  return claim.adopted || orphans
    ? { action: "release", patch: ownershipPatch(applier, child, undefined)! }
    : { action: "delete" };
}

/** The merge patch that changes how a live child is owned, and nothing else. */
export function ownershipPatch(
  { operator, parent }: Applier,
  { metadata }: Stored,
  ownership: Ownership | undefined,
): JsonObject | undefined {
  const wanted = withOwnership(operator, parent, metadata, ownership);
  const isOwned = ({ ownerReferences = [] }: typeof metadata): boolean =>
    ownerReferences.some(({ uid }) => uid === parent.metadata.uid);
  const { labels = {}, annotations = {} } = wanted;
  const owners = isOwned(wanted) === isOwned(metadata) ? metadata.ownerReferences : wanted.ownerReferences;
  const before = { labels: {}, annotations: {}, ...metadata };
  return mergePatch(
    { metadata: before },
    { metadata: copyWith(metadata, { labels, annotations, ownerReferences: owners }) },
  );
}
