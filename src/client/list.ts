import { isRecord } from "../base/json.js";
import type { Descriptor } from "../schema/kind.js";
import type { Ref, Stored } from "../schema/object.js";
import { resourcePath } from "./paths.js";
import type { Requester } from "./request.js";

export interface Selection {
  /** Default: all namespaces. */
  readonly namespace?: string | undefined;
  readonly labelSelector?: string | undefined;
  readonly fieldSelector?: string | undefined;
  readonly signal?: AbortSignal | undefined;
}

interface Page {
  readonly metadata: { readonly resourceVersion: string; readonly continue?: string };
  readonly items: unknown[] | null;
}

const pageSize = 500;

/** Reads one consistent snapshot a page at a time, and returns its resourceVersion. */
export async function listPages(
  transport: Requester,
  descriptor: Descriptor,
  selection: Selection,
  onPage: (objects: Stored[]) => void,
): Promise<string> {
  const path = resourcePath(descriptor, { namespace: selection.namespace });
  for (let token: string | undefined; ;) {
    const query = { ...selectors(selection), limit: pageSize, continue: token };
    const page = await transport.request<Page>({ method: "GET", path, query, signal: selection.signal });
    onPage((page.items ?? []).filter(isStored).map((object) => withKind(descriptor, object)));
    token = page.metadata.continue;
    if (!token) return page.metadata.resourceVersion;
  }
}

/** One consistent snapshot, whole. */
export async function listAll(
  transport: Requester,
  descriptor: Descriptor,
  selection: Selection,
): Promise<Stored[]> {
  const pages: Stored[][] = [];
  await listPages(transport, descriptor, selection, (page) => pages.push(page));
  return pages.flat();
}

/** One object as the server has it now, and the resource version at which that held. */
export interface Reading {
  readonly object: Stored | undefined;
  readonly version: string;
}

/**
 * Reads one object by listing its name. That takes no right beyond a watch's, and unlike the 404 of a GET,
 * which a kind that is not served gives too, an empty list proves that the object is gone.
 */
export async function readByName(transport: Requester, descriptor: Descriptor, ref: Ref): Promise<Reading> {
  const fieldSelector = `metadata.name=${ref.name.replace(/[\\,=]/g, "\\$&")}`;
  let object: Stored | undefined;
  const version = await listPages(
    transport,
    descriptor,
    { namespace: ref.namespace, fieldSelector },
    (page) => {
      object ??= page[0];
    },
  );
  return { object, version };
}

/** The resource version that the server has reached. */
export async function currentVersion(
  transport: Requester,
  descriptor: Descriptor,
  { namespace, fieldSelector, signal }: Selection,
): Promise<string> {
  const path = resourcePath(descriptor, { namespace });
  const query = { ...selectors({ fieldSelector }), limit: 1 };
  return (await transport.request<Page>({ method: "GET", path, query, signal })).metadata.resourceVersion;
}

export function selectors({ labelSelector, fieldSelector }: Selection): Record<string, string | undefined> {
  return { labelSelector: labelSelector || undefined, fieldSelector: fieldSelector || undefined };
}

export function isStored(value: unknown): value is Stored {
  return isRecord(value) && isRecord(value.metadata) && typeof value.metadata.name === "string";
}

/** Sets apiVersion and kind on a freshly parsed object: the items of built-in lists come without them. */
export function withKind({ apiVersion, kind }: Descriptor, object: Stored): Stored {
  const writable: { apiVersion: string; kind: string } = object;
  writable.apiVersion = apiVersion;
  writable.kind = kind;
  return object;
}
