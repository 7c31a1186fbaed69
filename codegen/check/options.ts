import type { Notify } from "../../src/base/input-error.js";
import { splitApiVersion } from "../read/kind-names.js";
import type { TypeName } from "./known-kinds.js";

/** The options by which `diff` and `validate` choose their input. */
export interface InputOptions {
  /** Globs of files and folders to leave out. Each matches at any depth. Default: none. */
  readonly exclude?: readonly string[] | undefined;
  /** Kinds to leave out, as `Widget`, `Widget.example.com` or `example.com/v1/Widget`. Default: none. */
  readonly skip?: readonly string[] | undefined;
  /** Gets remarks that are not findings, such as a skipped file. Default: they are dropped. */
  readonly onNotice?: Notify | undefined;
}

export const sharedOptionNames = {
  exclude: true,
  skip: true,
  onNotice: true,
  baseline: true,
  writeBaseline: true,
} as const;

export function isSkipped({ apiVersion, kind }: TypeName, skip: readonly string[] = []): boolean {
  const names = [kind, `${kind}.${splitApiVersion(apiVersion).group}`, `${apiVersion}/${kind}`];
  return skip.some((given) => names.some((name) => name.toLowerCase() === given.toLowerCase()));
}
