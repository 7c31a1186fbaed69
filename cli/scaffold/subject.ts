import { readCrds } from "../../codegen/read/crds.js";
import { answersTo } from "../../codegen/read/kind-names.js";
import { InputError, type Notify } from "../../src/base/input-error.js";
import { manifestOf } from "../../src/crd/bundle.js";
import type { Crd } from "../../src/crd/crd.js";
import { toYaml } from "../yaml.js";

/** What a new operator handles. */
export interface Subject {
  /** The folder of templates/ that goes with it. */
  readonly template: "own-crd" | "adopted-crd";
  readonly apiVersion: string;
  readonly kind: string;
  /** Where the project defines its own CRDs, if it has any. */
  readonly module?: string;
  /** What the lock file records as the source of the classes. */
  readonly source: string;
  /** The CRDs that the template does not bring, by path in the project. */
  readonly files: ReadonlyMap<string, string>;
}

/** The template brings the YAML of its module, since that cannot run before `npm install`. */
export function sampleSubject(group: string): Subject {
  return {
    template: "own-crd",
    apiVersion: `${group}/v1`,
    kind: "Greeting",
    module: "api.ts",
    source: `crds/greetings.${group}.yaml`,
    files: new Map(),
  };
}

/** The project gets copies of the CRDs, so that its tests, CI and image depend on nothing outside it. */
export async function adoptedSubject(
  sources: readonly string[],
  only: readonly string[],
  notify: Notify | undefined,
): Promise<Subject> {
  const served = (await readCrds(sources, notify)).filter(({ versions }) =>
    versions.some(({ served }) => served),
  );
  const crds = only.length > 0 ? [...new Set(only.flatMap((name) => named(served, name)))] : served;
  const [first] = crds;
  if (!first)
    throw new InputError({ file: sources.join(", ") }, "no version is served; set served: true on one");
  if (crds.length > 1 && only.length === 0) {
    notify?.(
      first.document.placeOf(),
      `the operator handles ${first.kind}, the first kind; --only picks another`,
    );
  }
  const versions = first.versions.filter(({ served }) => served);
  const { apiVersion, kind } = (versions.find(({ storage }) => storage) ?? versions[0]!).definition;
  const files = new Map(crds.map((crd) => [`crds/${crd.name}.yaml`, toYaml([applicable(crd)])]));
  return { template: "adopted-crd", apiVersion, kind, source: "crds", files };
}

function named(crds: readonly Crd[], name: string): Crd[] {
  const found = crds.filter(({ versions, aliases }) =>
    versions.some(({ definition }) => answersTo(name, { ...definition, aliases })),
  );
  if (found.length > 0) return found;
  const kinds = crds.map(({ kind }) => kind).join(", ");
  throw new InputError({ file: `--only ${name}` }, `matches no served kind; the sources have ${kinds}`);
}

/** The copy is named as the server requires, whatever the source says. */
function applicable(crd: Crd): object {
  const manifest = manifestOf(crd);
  return { ...manifest, metadata: { ...manifest.metadata, name: crd.name } };
}
