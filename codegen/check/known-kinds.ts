import { readdirSync } from "node:fs";
import { sep } from "node:path";
import type { Descriptor, Kind } from "../../src/schema/kind.js";
import { closestName } from "../../src/schema/suggest.js";
import type { Crd } from "../read/crd.js";
import { splitApiVersion } from "../read/kind-names.js";

export interface TypeName {
  readonly apiVersion: string;
  readonly kind: string;
}

/** Why objects of some type cannot be validated. `field` is set if the server would refuse them for it. */
export interface NoSchema {
  readonly field?: keyof TypeName;
  readonly message: string;
}

/** The schema for objects of a type: that of the first CRD that defines its kind, or a built-in one. */
export async function findSchema(
  { apiVersion, kind }: TypeName,
  crds: readonly Crd[],
): Promise<Descriptor | NoSchema> {
  if (kind === "") return { field: "kind", message: "is required" };
  if (apiVersion === "") return { field: "apiVersion", message: "is required" };

  const { group, version } = splitApiVersion(apiVersion);
  const crd = crds.find((crd) => crd.group === group && crd.kind === kind);
  if (crd) {
    const served = crd.versions.filter(({ served }) => served);
    const choices = served.map(({ definition }) => definition.apiVersion).join(" or ") || "another CRD";
    const message = `is not served by ${crd.name}: use ${choices}`;
    return served.find(({ name }) => name === version)?.definition ?? { field: "apiVersion", message };
  }

  const builtIns = builtInKinds();
  const builtIn = builtIns.find((one) => one.apiVersion === apiVersion && one.kind === kind);
  if (builtIn) return loadBuiltIn(builtIn);

  const known = [
    ...crds.flatMap(({ versions }) => versions.map(({ definition }) => definition)),
    ...builtIns,
  ];
  const guess = closestName(
    kind,
    known.filter((one) => one.apiVersion === apiVersion).map((one) => one.kind),
  );
  const elsewhere = known.find((one) => one.kind === kind)?.apiVersion;
  const hint = guess
    ? `did you mean ${guess}?`
    : elsewhere
      ? `did you mean ${elsewhere}?`
      : "add its CRD with --crd";
  return { message: `there is no schema for this kind in ${apiVersion}; ${hint}` };
}

const builtInFolder = new URL("../../generated/k8s/", import.meta.url);

/** The kinds of `crdkit/k8s`, found by their files, so that only those in use are loaded. */
function builtInKinds(): (TypeName & { file: string })[] {
  return readdirSync(builtInFolder, { recursive: true, encoding: "utf8" }).flatMap((path) => {
    const file = path.replaceAll(sep, "/");
    const [, group, version = "", kind] = /^(.+)\/(.+)\/([A-Z]\w*)\.[jt]s$/.exec(file) ?? [];
    return kind ? [{ apiVersion: group === "core" ? version : `${group}/${version}`, kind, file }] : [];
  });
}

async function loadBuiltIn({ kind, file }: { kind: string; file: string }): Promise<Descriptor> {
  const exports = (await import(new URL(file, builtInFolder).href)) as Record<string, Kind>;
  return exports[kind]!["~descriptor"];
}
