import { InputError } from "../../src/base/input-error.js";
import { kindFile } from "../model/layout.js";
import type { ClusterOptions } from "../read/cluster.js";
import { kindOfKey, type Lock, type LockedSource } from "./lock.js";
import {
  identify,
  isSameSource,
  namedSuppliers,
  nameOf,
  recordedSupplier,
  remainderOfStream,
  supplierOf,
  type Supplier,
  type SupplierOptions,
} from "./suppliers.js";

export interface SourceRequest extends ClusterOptions {
  /** Files, folders, globs, URLs, or `-` for standard input. Default: none but those already recorded. */
  readonly crds?: readonly string[] | undefined;
  /** Kinds to read from the cluster, named as for kubectl. Default: none. */
  readonly fromCluster?: readonly string[] | undefined;
  /** Takes only these kinds from `crds`. Default: all. */
  readonly only?: readonly string[] | undefined;
  /** Recorded sources to drop, with their output. Default: none. */
  readonly forget?: readonly string[] | undefined;
}

export interface Origins {
  readonly suppliers: readonly Supplier[];
  /** The source that each kind is generated from, by key. */
  readonly byKind: ReadonlyMap<string, Supplier>;
}

/** Joins the sources of this run with the recorded ones, and settles which of them supplies each kind. */
export async function findOrigins(
  request: SourceRequest,
  lock: Lock,
  options: SupplierOptions,
): Promise<Origins> {
  const { crds = [], only = [] } = request;
  if (only.length > 0 && crds.length === 0) {
    throw new InputError({ file: "--only" }, "picks kinds from --crd; name a source as well");
  }
  const recorded = withoutForgotten(lock.sources, request.forget ?? [], options.out);
  const named = [...(await namedSuppliers(crds, only, recorded, options)), ...(await fromCluster(request))];
  const suppliedNow = new Set(named.flatMap(({ entry }) => Object.keys(entry.kinds)));

  const suppliers = [...named];
  for (const entry of recorded) {
    if (entry.type !== "stream" && named.some((other) => isSameSource(other.entry, entry))) continue;
    const supplier = await recordedSupplier(
      entry.type === "stream" ? remainderOfStream(entry, named) : entry,
      options,
    );
    const keys = Object.keys(supplier.entry.kinds);
    const replaced = keys.length > 0 && keys.every((key) => suppliedNow.has(key));
    if (replaced)
      options.notify?.({ file: supplier.name }, "is forgotten: this run's sources have all its kinds");
    else if (keys.length > 0 || entry.type !== "stream") suppliers.push(supplier);
  }

  const keys = [...new Set(suppliers.flatMap(({ entry }) => Object.keys(entry.kinds)))].sort();
  return { suppliers, byKind: new Map(keys.map((key) => [key, chooseSupplier(key, suppliers, lock)])) };
}

/** The suppliers as the lock file lists them: sorted, and with all pipes as one. */
export function lockedSources(suppliers: readonly Supplier[]): LockedSource[] {
  const sources = new Map<string, LockedSource>();
  for (const { entry } of suppliers) {
    const id = `${entry.type} ${entry.location}`;
    const kinds = Object.entries({ ...sources.get(id)?.kinds, ...entry.kinds });
    sources.set(id, { ...entry, kinds: Object.fromEntries(kinds.sort(byKey)) });
  }
  return [...sources].sort(byKey).map(([, source]) => source);
}

export function byKey([a]: readonly [string, unknown], [b]: readonly [string, unknown]): number {
  return a < b ? -1 : 1;
}

function withoutForgotten(
  sources: readonly LockedSource[],
  names: readonly string[],
  out: string,
): LockedSource[] {
  const isCalled = (entry: LockedSource, name: string): boolean =>
    entry.type === "cluster" ? entry.location === name : isSameSource(entry, identify(name, out));
  const unknown = names.find((name) => !sources.some((entry) => isCalled(entry, name)));
  if (unknown !== undefined) {
    const known = sources.map((entry) => nameOf(entry, out)).join(", ") || "none";
    throw new InputError({ file: `--forget ${unknown}` }, `is not a source of ${out}, which has: ${known}`);
  }
  return sources.filter((entry) => !names.some((name) => isCalled(entry, name)));
}

async function fromCluster(request: SourceRequest): Promise<Supplier[]> {
  const names = [...new Set(request.fromCluster)];
  if (names.length === 0) return [];
  const { withCluster } = await import("../read/cluster.js");
  return withCluster(request, async (cluster) => {
    const suppliers = [];
    for (const name of names) {
      const supplier = supplierOf({ type: "cluster", location: name }, name, await cluster.definitions(name));
      suppliers.push({ ...supplier, named: true });
    }
    return suppliers;
  });
}

/** Where sources disagree, one named in this run wins, and otherwise the one that won before. */
function chooseSupplier(key: string, suppliers: readonly Supplier[], lock: Lock): Supplier {
  const generatedFrom = lock.files[kindFile(kindOfKey(key))]?.definition;
  const wonBefore = ({ entry }: Supplier): boolean =>
    generatedFrom !== undefined &&
    lock.sources.some((before) => isSameSource(before, entry) && before.kinds[key] === generatedFrom);

  const candidates = suppliers.filter(({ entry }) => key in entry.kinds);
  const readable = (supplier: Supplier): boolean => supplier.unread === undefined;
  const preferences = [({ named }: Supplier) => named, wonBefore, readable];
  const best = preferences.reduce(
    (rest, prefer) => (rest.some(prefer) ? rest.filter(prefer) : rest),
    candidates,
  );

  const [first, ...others] = best as [Supplier, ...Supplier[]];
  const rival = others.find(({ entry }) => entry.kinds[key] !== first.entry.kinds[key]);
  if (!rival) return first;
  const fix = "run `crdkit gen --crd` with just the one to use";
  throw new InputError({ file: rival.name }, `defines ${key} differently from ${first.name}; ${fix}`);
}
