import type { Kind } from "../schema/kind.js";
import { labelSelector, type LabelFilter } from "../schema/labels.js";
import type { Selection } from "./list.js";
import type { ListOptions } from "./options.js";

interface Narrowed {
  readonly "~scope"?: { readonly labels?: LabelFilter; readonly namespaces?: readonly string[] };
}

/** What `list` and `watch` ask the server for. A class from `Kind.where` never selects more than it says. */
export function selectionOf(kind: Kind & Narrowed, options: ListOptions): Selection {
  const { namespace, labels, fieldSelector, signal } = options;
  const scope = kind["~scope"];
  if (kind["~descriptor"].namespaced && scope?.namespaces && namespace === undefined) {
    throw new TypeError(
      `This ${kind["~descriptor"].kind} class is narrowed to some namespaces, and the client reads one or all. Pass \`namespace\`.`,
    );
  }
  const selectors = [labelSelector(scope?.labels), labelSelector(labels)];
  return { namespace, labelSelector: selectors.filter(Boolean).join(","), fieldSelector, signal };
}
