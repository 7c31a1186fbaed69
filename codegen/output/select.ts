import { InputError, type Notify } from "../../src/base/input-error.js";
import type { Crd, CrdVersion, KindDefinition } from "../../src/crd/crd.js";
import { formatPath } from "../../src/schema/problem.js";
import { closestName } from "../../src/schema/suggest.js";
import { answersTo } from "../read/kind-names.js";
import { counted } from "../words.js";

/** The served versions of the kinds that `only` names, or of all. */
export function select(crds: readonly Crd[], only?: readonly string[]): KindDefinition[] {
  return versionsCalled(crds, only)
    .filter(({ served }) => served)
    .map(({ definition }) => definition);
}

/** Tells what `select` leaves out of a source. It gives no lines, because finding them means parsing again. */
export function noteUnserved(
  source: string,
  crds: readonly Crd[],
  only: readonly string[] | undefined,
  notify: Notify | undefined,
): void {
  const names = versionsCalled(crds, only)
    .filter(({ served }) => !served)
    .map(titleOf);
  if (names.length > 0)
    notify?.(
      { file: source },
      `skipped ${counted(names.length, "version")} with served: false: ${names.join(", ")}`,
    );
}

/** Someone else's CRD is generated from even if no server would take it, so this only tells. */
export async function noteUninstallable(
  crds: readonly Crd[],
  only: readonly string[] | undefined,
  notify: Notify | undefined,
): Promise<void> {
  if (!notify) return;
  const { installProblems } = await import("../../src/crd/installable.js");
  for (const { name, document } of crds.filter((crd) => select([crd], only).length > 0)) {
    const [first, ...others] = installProblems(document.value);
    if (!first) continue;
    const more = others.length > 0 ? ` (\`crdkit validate\` lists ${others.length} more)` : "";
    notify(
      document.placeOf(first.path),
      `the API server would refuse ${name}: ${formatPath(first.path)} ${first.message}${more}`,
    );
  }
}

/** Refuses a name after `--only` that would generate nothing. */
export function requireServed(crds: readonly Crd[], name: string): void {
  const versions = versionsCalled(crds, [name]);
  if (versions.some(({ served }) => served)) return;
  const [unserved] = versions;
  if (unserved) {
    const place = unserved.document.placeOf([...unserved.path, "served"]);
    throw new InputError(place, `${titleOf(unserved)} is not served; pick another with --only`);
  }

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

function titleOf({ name, definition }: CrdVersion): string {
  return `${definition.kind} ${name}`;
}
