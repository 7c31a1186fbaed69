import { relative, resolve, sep } from "node:path";
import { InputError, type Notify } from "../../src/base/input-error.js";
import type { Crd, KindDefinition } from "../../src/crd/crd.js";
import { version } from "../own-package.js";
import type { LoadedSource } from "../read/crds.js";
import { readSource, sourceType, UnavailableSource, withoutCredentials } from "../read/sources.js";
import { withoutVersion } from "../words.js";
import { digest, kindKey, type LockedSource } from "./lock.js";
import { noteUninstallable, noteUnserved, requireServed, select } from "./select.js";

/** A source of kinds, as it is now. */
export interface Supplier {
  readonly entry: LockedSource;
  /** As a user would type it in the working directory. */
  readonly name: string;
  /** Named in this run, not only in the lock file. */
  readonly named: boolean;
  /** Its definitions by key. An unchanged source is parsed only when this is called. */
  readonly definitions: () => Promise<ReadonlyMap<string, KindDefinition>>;
  /** Why it was not read, if it was not. `entry` is then the lock file's. */
  readonly unread?: string;
  /** Set if it should have been readable. */
  readonly failure?: UnavailableSource;
}

export interface SupplierOptions {
  readonly out: string;
  readonly cache: boolean;
  readonly notify: Notify | undefined;
}

type Identity = Pick<LockedSource, "type" | "location">;

export function identify(source: string, out: string): Identity {
  const type = sourceType(source);
  if (type !== "path") return { type, location: type === "url" ? withoutCredentials(source) : "-" };
  return { type, location: relative(out, source).replaceAll(sep, "/") || "." };
}

export function isSameSource(a: Identity, b: Identity): boolean {
  return a.type === b.type && a.location === b.location;
}

export function nameOf({ type, location }: Identity, out: string): string {
  return type === "path" ? relative(".", resolve(out, location)) || "." : location;
}

/** A source that only the lock file names. One that cannot be read again keeps what it supplied. */
export async function recordedSupplier(entry: LockedSource, options: SupplierOptions): Promise<Supplier> {
  const source = nameOf(entry, options.out);
  if (entry.type === "stream")
    return unreadSupplier(entry, source, "it came from standard input or a commit");
  if (entry.type === "cluster") return unreadSupplier(entry, source, "it came from a cluster");
  try {
    if (sourceType(source) !== entry.type) throw new UnavailableSource({ file: source }, "is not a file");
    const loaded = { source, files: await readSource(source) };
    const unchanged = unchangedSupplier(loaded, entry, options);
    if (unchanged) return unchanged;
    const [crds = []] = await parse([loaded], options.notify);
    noteUnserved(source, crds, entry.only, options.notify);
    await noteUninstallable(crds, entry.only, options.notify);
    return supplierOf({ ...entry, digest: textDigest(loaded) }, source, select(crds, entry.only));
  } catch (error) {
    if (!(error instanceof UnavailableSource)) throw error;
    return { ...unreadSupplier(entry, source, `${error.file} ${error.reason}`), failure: error };
  }
}

/** The sources named in this run. `only` adds to the kinds that were picked from a source before. */
export async function namedSuppliers(
  sources: readonly string[],
  only: readonly string[],
  recorded: readonly LockedSource[],
  options: SupplierOptions,
): Promise<Supplier[]> {
  const loaded = [];
  for (const source of new Set(sources)) {
    const identity = identify(source, options.out);
    const before = recorded.find((entry) => isSameSource(entry, identity));
    loaded.push({ source, identity, before, files: await readSource(source) });
  }

  const unchanged = loaded.map((source) => {
    const picked = source.before?.only ?? [];
    const samePick = picked.length > 0 === only.length > 0 && only.every((name) => picked.includes(name));
    return source.before && samePick ? unchangedSupplier(source, source.before, options) : undefined;
  });
  if (unchanged.every((supplier) => supplier !== undefined)) {
    return unchanged.map((supplier) => ({ ...supplier, named: true }));
  }

  const crds = await parse(loaded, options.notify);
  for (const name of only) requireServed(crds.flat(), name);
  await noteUninstallable(crds.flat(), only.length > 0 ? only : undefined, options.notify);

  const suppliers = loaded.map((source, index) => {
    const { identity, before } = source;
    const picked = only.length > 0 ? [...new Set([...(before?.only ?? []), ...only])].sort() : undefined;
    const name = nameOf(identity, options.out);
    noteUnserved(name, crds[index] ?? [], picked, options.notify);
    const definitions = select(crds[index] ?? [], picked);
    const repeatable = identity.type === "stream" ? {} : { only: picked, digest: textDigest(source) };
    const supplier = supplierOf({ ...identity, ...repeatable }, name, definitions);
    return { ...supplier, named: true };
  });
  const useful = suppliers.filter(({ entry }) => Object.keys(entry.kinds).length > 0);
  if (useful.length > 0) return useful;
  const [crd] = crds.flat();
  const place = crd?.document.placeOf(["spec", "versions"]) ?? { file: sources.join(", ") };
  throw new InputError(place, "no version is served; set served: true on one");
}

export function supplierOf(
  entry: Omit<LockedSource, "kinds">,
  name: string,
  definitions: readonly KindDefinition[],
): Supplier {
  const byKey = new Map(definitions.map((definition) => [kindKey(definition), definition]));
  const kinds = Object.fromEntries(
    [...byKey].map(([key, definition]) => [key, definitionDigest(definition)]),
  );
  return { entry: { ...entry, kinds }, name, named: false, definitions: () => Promise.resolve(byKey) };
}

export function definitionDigest(definition: KindDefinition): string {
  return digest(JSON.stringify(definition));
}

/** What earlier pipes supplied, less the kinds that a new one supplies in any version. */
export function remainderOfStream(before: LockedSource, now: readonly Supplier[]): LockedSource {
  const replaced = new Set(now.flatMap(({ entry }) => Object.keys(entry.kinds)).map(withoutVersion));
  const kept = Object.entries(before.kinds).filter(([key]) => !replaced.has(withoutVersion(key)));
  return { ...before, kinds: Object.fromEntries(kept) };
}

function unreadSupplier(entry: LockedSource, name: string, unread: string): Supplier {
  return { entry, name, named: false, unread, definitions: () => Promise.resolve(new Map()) };
}

function unchangedSupplier(
  loaded: LoadedSource,
  entry: LockedSource,
  { out, cache }: SupplierOptions,
): Supplier | undefined {
  if (!cache || entry.digest !== textDigest(loaded)) return undefined;
  let parsed: Promise<Crd[][]> | undefined;
  const definitions: Supplier["definitions"] = async () => {
    const [crds = []] = await (parsed ??= parse([loaded]));
    return new Map(select(crds, entry.only).map((definition) => [kindKey(definition), definition]));
  };
  return { entry, name: nameOf(entry, out), named: false, definitions };
}

function textDigest({ files }: LoadedSource): string {
  return digest(version, ...files.map(({ text }) => text));
}

async function parse(sources: readonly LoadedSource[], notify?: Notify): Promise<Crd[][]> {
  const { crdsBySource } = await import("../read/crds.js");
  return crdsBySource(sources, notify);
}
