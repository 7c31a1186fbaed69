import { join } from "node:path";
import { InputError } from "../../src/base/input-error.js";
import type { KindDefinition } from "../../src/crd/crd.js";
import type { MemberCache } from "../emit/index.js";
import { indexFiles, kindFile } from "../model/layout.js";
import { version } from "../own-package.js";
import { looksGenerated, OutputFolder } from "./folder.js";
import { forgetFormatters, formatterFor, type Formatter } from "./formatter.js";
import { digest, kindOfKey, lockVersion, type Lock, type LockedFile } from "./lock.js";
import { byKey, lockedSources, type Origins } from "./origins.js";
import type { Supplier } from "./suppliers.js";

/** How a file differs from what its sources give. */
export interface Change {
  readonly path: string;
  readonly state: "missing" | "edited" | "stale" | "unneeded";
  /** What it should hold. Absent if it is unneeded, or its source could not be read. */
  readonly text?: string | undefined;
  readonly key?: string | undefined;
  readonly supplier?: Supplier | undefined;
}

export interface Plan {
  readonly lock: Lock;
  readonly changes: readonly Change[];
  /** The definitions that had to be emitted. */
  readonly emitted: readonly KindDefinition[];
}

export interface PlanOptions {
  readonly out: string;
  readonly cache: boolean;
  readonly onProgress?: ((done: number, total: number) => void) | undefined;
}

/** A file that the output should have. */
interface Target {
  readonly path: string;
  readonly key?: string;
  readonly supplier?: Supplier;
  readonly definition?: string | undefined;
  readonly indexText?: string;
}

/** Works out what would make an output folder current. It writes nothing, and emits only what it must. */
export async function planOutput(origins: Origins, before: Lock, options: PlanOptions): Promise<Plan> {
  const folder = new OutputFolder(options.out);
  const files = new Map<string, LockedFile>();
  const changes: Change[] = [];
  const emitted: KindDefinition[] = [];

  await forgetFormatters();
  const pending = [];
  for (const target of targetsOf(origins)) {
    const formatter = await formatterFor(join(options.out, target.path));
    const settings = digest(version, formatter.fingerprint, target.indexText ?? "");
    const locked = before.files[target.path];
    const found = folder.read(target.path);
    const intact = found !== undefined && locked?.content === digest(found);
    const sameInput = locked?.definition === target.definition && locked?.settings === settings;
    if (options.cache && intact && sameInput) files.set(target.path, locked);
    else pending.push({ target, formatter, settings, locked, found, intact });
  }

  const caches = new Map<string, MemberCache>();
  for (const [done, { target, formatter, settings, locked, found, intact }] of pending.entries()) {
    const { path, key, supplier } = target;
    options.onProgress?.(done, pending.length);
    const definition = key === undefined ? undefined : (await supplier?.definitions())?.get(key);
    const text = await render(target, definition, formatter, caches);
    if (definition) emitted.push(definition);

    const entry =
      text === undefined ? locked : { definition: target.definition, settings, content: digest(text) };
    if (entry) files.set(path, entry);
    if (found !== undefined && entry?.content === digest(found)) continue;
    if (found !== undefined && !locked && !looksGenerated(found)) {
      const reason = "was not written by crdkit, which needs its name; move it, or choose another --out";
      throw new InputError({ file: join(options.out, path) }, reason);
    }
    const state = found === undefined ? "missing" : intact || !locked ? "stale" : "edited";
    changes.push({ path, state, text, key, supplier });
  }

  for (const path of Object.keys(before.files).filter((path) => !files.has(path))) {
    const found = folder.read(path);
    if (found !== undefined && looksGenerated(found)) changes.push({ path, state: "unneeded" });
  }

  const sources = lockedSources(origins.suppliers);
  return {
    lock: { lockVersion, sources, files: Object.fromEntries([...files].sort(byKey)) },
    changes,
    emitted,
  };
}

function targetsOf({ byKind }: Origins): Target[] {
  const kinds = [...byKind].map(([key, supplier]) => {
    return { path: kindFile(kindOfKey(key)), key, supplier, definition: supplier.entry.kinds[key] };
  });
  const indexes = kinds.length > 0 ? [...indexFiles([...byKind.keys()].map(kindOfKey))] : [];
  const targets: Target[] = [...indexes.map(([path, indexText]) => ({ path, indexText })), ...kinds];

  // macOS and Windows do not tell such names apart, and output must be the same everywhere.
  const taken = new Map<string, string>();
  for (const { path, supplier } of targets) {
    const other = taken.get(path.toLowerCase());
    if (other !== undefined) {
      const reason = `${path} and ${other} would be one file; leave a kind out with --only`;
      throw new InputError({ file: supplier?.name ?? path }, reason);
    }
    taken.set(path.toLowerCase(), path);
  }
  return targets;
}

async function render(
  { indexText }: Target,
  definition: KindDefinition | undefined,
  { format, options, fingerprint }: Formatter,
  caches: Map<string, MemberCache>,
): Promise<string | undefined> {
  if (indexText !== undefined) return format(indexText);
  if (!definition) return undefined;
  const { emitKind, MemberCache } = await import("../emit/index.js");
  if (!caches.has(fingerprint)) caches.set(fingerprint, new MemberCache(options));
  return emitKind(definition, format, caches.get(fingerprint));
}
