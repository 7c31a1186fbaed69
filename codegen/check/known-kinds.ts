import { readdirSync } from "node:fs";
import { sep } from "node:path";
import { kindName, type Crd } from "../../src/crd/crd.js";
import { autoscalerV1 } from "../../src/schema/built-in-rules/index.js";
import type { Descriptor, Kind } from "../../src/schema/kind.js";
import { closestName } from "../../src/schema/suggest.js";
import { splitApiVersion } from "../read/kind-names.js";
import { removalOf } from "./removed-apis.js";

export interface TypeName {
  readonly apiVersion: string;
  readonly kind: string;
}

/** Why objects of some type cannot be validated. `field` is set if the server would refuse them for it. */
export interface NoSchema {
  readonly field?: keyof TypeName;
  readonly message: string;
}

let builtIns: ReturnType<typeof builtInKinds> | undefined;

/** The schema for objects of a type: that of the first CRD that defines its kind, or a built-in one. `minor` is the cluster's version. */
export async function findSchema(
  { apiVersion, kind }: TypeName,
  crds: readonly Crd[],
  minor?: number,
): Promise<Descriptor | NoSchema> {
  if (kind === "") return { field: "kind", message: "is required" };
  if (!kindName.test(kind)) return { field: "kind", message: "must be a name such as Widget" };
  if (apiVersion === "") return { field: "apiVersion", message: "is required" };
  if (!/^([a-z\d][a-z\d.-]*\/)?[a-z][a-z\d-]*$/.test(apiVersion)) {
    return { field: "apiVersion", message: "must be a group and a version in lower case, such as apps/v1" };
  }

  const { group, version } = splitApiVersion(apiVersion);
  const crd = crds.find((crd) => crd.group === group && crd.kind === kind);
  if (crd) {
    const served = crd.versions.filter(({ served }) => served);
    const choices = served.map(({ definition }) => definition.apiVersion).join(" or ") || "another CRD";
    const message = `is not served by ${crd.name}: use ${choices}`;
    return served.find(({ name }) => name === version)?.definition ?? { field: "apiVersion", message };
  }

  builtIns ??= builtInKinds();
  const builtIn = builtIns.find((one) => one.apiVersion === apiVersion && one.kind === kind);
  if (builtIn) return loadBuiltIn(builtIn);

  if (apiVersion === "autoscaling/v1" && kind === "HorizontalPodAutoscaler")
    return autoscalerV1((await findSchema({ apiVersion: "autoscaling/v2", kind }, [])) as Descriptor);

  const known = [
    ...crds.flatMap(({ versions }) => versions.map(({ definition }) => definition)),
    ...builtIns,
  ];
  const unknown = unknownType({ apiVersion, kind }, known);
  const removal = removalOf(apiVersion, kind);
  if (!removal) return unknown;
  const { since, advice } = removal;
  const isGone = minor === undefined ? unknown.field !== undefined : minor >= since;
  return isGone
    ? { field: "apiVersion", message: `does not serve ${kind} from Kubernetes 1.${since} on: ${advice}` }
    : { message: `${apiVersion} does not serve this kind from Kubernetes 1.${since} on: ${advice}` };
}

/** A type that no cluster can serve is the object's fault. Any other may only lack its CRD here. */
function unknownType({ apiVersion, kind }: TypeName, known: readonly TypeName[]): NoSchema {
  const { group, version } = splitApiVersion(apiVersion);
  // A CRD's group has a dot.
  const onlyBuiltIn = !group.includes(".");
  const noSchema = (hint: string): NoSchema => ({
    message: `there is no schema for this kind in ${apiVersion}; ${hint}`,
  });

  const neighbours = known.filter((one) => one.apiVersion === apiVersion).map((one) => one.kind);
  const guess = closestName(kind, neighbours);
  if (guess) {
    const hint = `did you mean ${guess}?`;
    const isSlip = onlyBuiltIn || guess.toLowerCase() === kind.toLowerCase();
    return isSlip ? { field: "kind", message: `is not a kind of ${apiVersion}: ${hint}` } : noSchema(hint);
  }

  const home = known.find((one) => one.kind === kind)?.apiVersion;
  if (!home) return noSchema("add its CRD with --crd");
  // crdkit/k8s has one stable version of each kind, and a later cluster may serve another.
  const mayBeServed = !onlyBuiltIn || (splitApiVersion(home).group === group && /^v\d+$/.test(version));
  return mayBeServed
    ? noSchema(`did you mean ${home}?`)
    : { field: "apiVersion", message: `does not serve ${kind}: use ${home}` };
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
