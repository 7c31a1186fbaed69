import { isRecord } from "../../src/base/json.js";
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

  const builtIns = await builtInKinds();
  const builtIn = builtIns.find((one) => one.apiVersion === apiVersion && one.kind === kind);
  if (builtIn) return builtIn;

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

async function builtInKinds(): Promise<Descriptor[]> {
  const exported: unknown[] = Object.values(await import("../../generated/k8s/index.js"));
  return exported.flatMap(descriptorsIn);
}

/** The index has classes, and may have namespaces of them. */
function descriptorsIn(exported: unknown): Descriptor[] {
  if (isRecord(exported)) return Object.values(exported).flatMap(descriptorsIn);
  return [(exported as Kind)["~descriptor"]];
}
