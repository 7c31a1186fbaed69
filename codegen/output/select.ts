import { closestName } from "../../src/schema/suggest.js";
import { InputError, type Notify, type Place } from "../input-error.js";
import type { KindDefinition } from "../model/definition.js";
import type { Crd, CrdVersion } from "../read/crd.js";
import { answersTo } from "../read/kind-names.js";

/** The served versions of the kinds that `only` names, or of all. `notify` hears of the others. */
export function select(
  crds: readonly Crd[],
  only: readonly string[] | undefined,
  notify?: Notify,
): KindDefinition[] {
  const versions = versionsCalled(crds, only);
  for (const version of versions)
    if (!version.served) notify?.(placeOf(version), `skipped: ${unserved(version)}`);
  return versions.filter(({ served }) => served).map(({ definition }) => definition);
}

/** Refuses a name after `--only` that would generate nothing. */
export function requireServed(crds: readonly Crd[], name: string): void {
  const versions = versionsCalled(crds, [name]);
  if (versions.some(({ served }) => served)) return;
  if (versions[0])
    throw new InputError(placeOf(versions[0]), `${unserved(versions[0])}; pick another with --only`);

  const kinds = [...new Set(crds.map(({ kind }) => kind))].sort();
  const guess = closestName(name, [...kinds, ...crds.flatMap((crd) => [crd.plural, crd.name])]);
  const hint = guess ? `did you mean ${guess}?` : `the sources have ${kinds.join(", ")}`;
  throw new InputError({ file: `--only ${name}` }, `matches no kind; ${hint}`);
}

function versionsCalled(crds: readonly Crd[], names: readonly string[] | undefined): CrdVersion[] {
  return crds.flatMap(({ versions, aliases }) =>
    versions.filter(
      ({ definition }) => names?.some((name) => answersTo(name, { ...definition, aliases })) ?? true,
    ),
  );
}

function unserved({ name, definition }: CrdVersion): string {
  return `${definition.kind} ${name} is not served`;
}

function placeOf({ document, path }: CrdVersion): Place {
  return document.placeOf([...path, "served"]);
}
