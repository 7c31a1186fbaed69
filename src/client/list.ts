import { isRecord } from "../base/json.js";
import type { Descriptor } from "../schema/kind.js";
import type { Ref, Stored } from "../schema/object.js";
import { ApiError, ReplyTooLargeError } from "./errors.js";
import { resourcePath } from "./paths.js";
import type { Requester } from "./request.js";

export interface Selection {
  /** Default: all namespaces. */
  readonly namespace?: string | undefined;
  readonly labelSelector?: string | undefined;
  readonly fieldSelector?: string | undefined;
  /** Has the server leave out all but the metadata. */
  readonly metadataOnly?: boolean | undefined;
  readonly signal?: AbortSignal | undefined;
}

interface Page {
  readonly metadata: { readonly resourceVersion: string; readonly continue?: string };
  readonly items: unknown[] | null;
}

const mostItems = 500;
/** Pages are sized to come to about this many bytes, going by the last one. */
const pageBytes = 1 << 20;
/** A page that outgrows this is abandoned, and asked for again in smaller ones. */
const mostPageBytes = 4 * pageBytes;

/** Reads one consistent snapshot a page at a time, and returns its resourceVersion. */
export async function listPages(
  transport: Requester,
  descriptor: Descriptor,
  selection: Selection,
  onPage: (objects: Stored[]) => void,
): Promise<string> {
  const path = resourcePath(descriptor, { namespace: selection.namespace });
  const accept = acceptFor(selection, "PartialObjectMetadataList");
  for (let token: string | undefined, limit = mostItems; ;) {
    const query = { ...selectors(selection), limit, continue: token };
    const size = { bytes: 0, most: limit > 1 ? mostPageBytes : Infinity };
    let page: Page;
    try {
      page = await transport.request<Page>({
        method: "GET",
        path,
        query,
        accept,
        size,
        signal: selection.signal,
      });
    } catch (error) {
      if (!(error instanceof ReplyTooLargeError)) throw error;
      limit = Math.ceil(limit / 16);
      continue;
    }
    const items = page.items ?? [];
    onPage(objectsOf(descriptor, page));
    token = page.metadata.continue;
    if (!token) return page.metadata.resourceVersion;
    if (size.bytes > 0 && items.length > 0)
      limit = Math.min(mostItems, Math.ceil((items.length * pageBytes) / size.bytes));
  }
}

function objectsOf(descriptor: Descriptor, { items }: Page): Stored[] {
  return (items ?? []).filter(isStored).map((object) => withKind(descriptor, object));
}

/** An aggregated server may know nothing of the short form, and then sends whole objects. */
export function acceptFor({ metadataOnly }: Selection, form: string): string | undefined {
  return metadataOnly ? `application/json;as=${form};g=meta.k8s.io;v=v1, application/json` : undefined;
}

/**
 * One consistent snapshot, and its resourceVersion.
 * @param keep Gives what to hold on to of each page. It may be shown an object twice.
 */
export async function listAll(
  transport: Requester,
  descriptor: Descriptor,
  selection: Selection,
  keep = (page: Stored[]): Stored[] => page,
): Promise<{ readonly objects: Stored[]; readonly version: string }> {
  const pages: Stored[][] = [];
  try {
    const version = await listPages(transport, descriptor, selection, (page) => pages.push(keep(page)));
    return { objects: pages.flat(), version };
  } catch (error) {
    if (!(error instanceof ApiError && error.code === 410)) throw error;
  }
  // The snapshot expired between two pages. New pages might too, but a single reply cannot.
  pages.length = 0;
  const whole = await transport.request<Page>({
    method: "GET",
    path: resourcePath(descriptor, { namespace: selection.namespace }),
    query: selectors(selection),
    accept: acceptFor(selection, "PartialObjectMetadataList"),
    signal: selection.signal,
  });
  return { objects: keep(objectsOf(descriptor, whole)), version: whole.metadata.resourceVersion };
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
  let object: Stored | undefined;
  const version = await listPages(transport, descriptor, selectionByName(ref), (page) => {
    object ??= page[0];
  });
  return { object, version };
}

export function selectionByName({ namespace, name }: Ref): Selection {
  return { namespace, fieldSelector: `metadata.name=${name.replace(/[\\,=]/g, "\\$&")}` };
}

/** The resource version that the server has reached. */
export async function currentVersion(
  transport: Requester,
  descriptor: Descriptor,
  selection: Selection,
): Promise<string> {
  const { namespace, fieldSelector, signal } = selection;
  const path = resourcePath(descriptor, { namespace });
  const query = { ...selectors({ fieldSelector }), limit: 1 };
  const accept = acceptFor(selection, "PartialObjectMetadataList");
  return (await transport.request<Page>({ method: "GET", path, query, accept, signal })).metadata
    .resourceVersion;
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
