import type { z } from "zod";
import { checkOptions } from "../base/options.js";
import { conversionPath, conversionSpec, defaultWebhookPort } from "../crd/conversion.js";
import { pathInOpenApi, taggedUnionsMark } from "../crd/crd.js";
import { defaultProblems } from "../crd/install/defaults.js";
import { installProblems } from "../crd/installable.js";
import { taggedUnionOf } from "../crd/tagged-union.js";
import { anywhere, childNodes } from "../schema/nodes.js";
import type { Path, Problem } from "../schema/problem.js";
import type { Schema } from "../schema/schema.js";
import type { CrdIdentity, VersionRole, VersionSchemas, VersionSettings } from "./options.js";
import { mapAll, Refusal } from "./refusal.js";
import { reword } from "./reword.js";
import { rootSchema, versionEntry, type AnyVersion } from "./version.js";

/** A CustomResourceDefinition as plain JSON, ready to apply. */
export interface DefinedCrd {
  readonly apiVersion: "apiextensions.k8s.io/v1";
  readonly kind: "CustomResourceDefinition";
  readonly metadata: { readonly name: string };
  readonly spec: Readonly<Record<string, unknown>>;
}

const identityOptions = {
  group: true,
  kind: true,
  plural: true,
  singular: true,
  scope: true,
  shortNames: true,
  categories: true,
  labels: true,
  annotations: true,
  conversion: true,
} as const;
const versionOptions = {
  spec: true,
  status: true,
  fields: true,
  description: true,
  metadata: true,
  rules: true,
  columns: true,
  scale: true,
  selectableFields: true,
  deprecated: true,
} as const;

type Definition = CrdIdentity &
  AnyVersion & { readonly version?: string; readonly versions?: Readonly<Record<string, AnyVersion>> };

/**
 * Makes a CRD from zod schemas. Export it from a module, and name that to `crdkit gen --crd-module`. It throws a
 * TypeError, with the path and the fix, for whatever a CRD cannot express or the API server would refuse.
 */
export function defineCrd<
  Spec extends z.ZodType = z.ZodNever,
  Status extends z.ZodType = z.ZodNever,
  Fields extends Readonly<Record<string, z.ZodType>> = Record<never, never>,
  Versions extends Readonly<Record<string, VersionSchemas>> = Record<never, never>,
>(
  definition: CrdIdentity &
    (
      | ({
          readonly version: string;
          readonly versions?: never;
          readonly spec?: Spec;
          readonly status?: Status;
          readonly fields?: Fields;
        } & NoInfer<VersionSettings<{ spec: Spec; status: Status; fields: Fields }>>)
      | {
          readonly version?: never;
          /** By name, in place of `version` and what goes with it. */
          readonly versions: Versions &
            NoInfer<{ readonly [Name in keyof Versions]: VersionRole & VersionSettings<Versions[Name]> }>;
        }
    ),
): DefinedCrd;
export function defineCrd(given: CrdIdentity): DefinedCrd {
  try {
    return build(given);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    // Thrown anew, so that its stack starts at the caller.
    throw new TypeError(
      error.reasons
        .map((reason) => `${given.kind}: ${reason}`.replace(/\??$/, (end) => end || "."))
        .join("\n"),
      {
        cause: error,
      },
    );
  }
}

function build(definition: Definition): DefinedCrd {
  const versions = versionsOf(definition);
  const inVersion = (name: string, reason: string): string =>
    versions.length > 1 ? `in ${name}, ${reason}` : reason;
  const built = mapAll(versions, ([name, version]) => {
    try {
      const schema = rootSchema(version);
      return { schema, entry: versionEntry(name, version, schema) };
    } catch (error) {
      throw error instanceof Refusal
        ? new Refusal(error.reasons.map((reason) => inVersion(name, reason)))
        : error;
    }
  });

  const { group, kind, singular, scope = "Namespaced", shortNames, categories, labels } = definition;
  const { plural = pluralOf(String(kind).toLowerCase()) } = definition;
  const hasUnions = built.some(({ schema }) => hasTaggedUnion(schema));
  const annotations = hasUnions
    ? { ...definition.annotations, [taggedUnionsMark.key]: taggedUnionsMark.value }
    : definition.annotations;
  const names = { kind, plural, singular, shortNames, categories };
  const crd = JSON.parse(
    JSON.stringify({
      apiVersion: "apiextensions.k8s.io/v1",
      kind: "CustomResourceDefinition",
      metadata: { name: `${plural}.${group}`, labels, annotations },
      spec: {
        group,
        names,
        scope,
        conversion: conversionOf(definition),
        versions: built.map(({ entry }) => entry),
      },
    }),
  ) as DefinedCrd;

  const problems = installProblems(crd);
  for (const [index, { schema }] of problems.length === 0 ? built.entries() : []) {
    problems.push(...defaultsInMaps(schema, ["spec", "versions", index, "schema", "openAPIV3Schema"]));
  }
  if (problems.length === 0) return crd;
  throw new Refusal(
    problems.map((problem) => {
      const version = problem.path[1] === "versions" ? versions[problem.path[2] as number] : undefined;
      return version ? inVersion(version[0], reword(problem, crd)) : reword(problem, crd);
    }),
  );
}

function versionsOf(definition: Definition): [name: string, version: AnyVersion][] {
  const { version, versions } = definition;
  if (!versions) {
    checkOptions<object>("defineCrd", definition, { ...identityOptions, ...versionOptions, version: true });
    if (version === undefined) throw new Refusal(['version is missing; add one such as "v1"']);
    return [[version, { ...definition, storage: true }]];
  }
  checkOptions<object>("With versions, defineCrd", definition, { ...identityOptions, versions: true });
  const entries = Object.entries(versions);
  return entries.map(([name, entry]) => {
    checkOptions(`The version ${name}`, entry, { ...versionOptions, storage: true, served: true });
    return [name, { storage: entries.length === 1, ...entry }];
  });
}

function conversionOf({ conversion }: CrdIdentity): object | undefined {
  if (conversion === undefined) return undefined;
  checkOptions("conversion", conversion, { service: true, namespace: true, port: true });
  const { service: name, namespace, port = defaultWebhookPort } = conversion;
  return conversionSpec({ service: { name, namespace, path: conversionPath, port } });
}

const hasTaggedUnion = anywhere((schema) => taggedUnionOf(schema) !== undefined);

/** The server installs a wrong default in a map's values, and then refuses every object that gets it. */
function* defaultsInMaps(schema: Schema, path: Path): Iterable<Problem> {
  for (const [step, child] of childNodes(schema)) {
    const at = [...path, ...pathInOpenApi([step])];
    if (step === "*") yield* defaultProblems(child, at);
    yield* defaultsInMaps(child, at);
  }
}

function pluralOf(word: string): string {
  if (/[^aeiou]y$/.test(word)) return word.replace(/y$/, "ies");
  return /(s|x|z|ch|sh)$/.test(word) ? `${word}es` : `${word}s`;
}
