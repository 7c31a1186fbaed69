import { versionOf, type Conversion } from "../handlers/webhooks/define.js";

/** The shortest chain of one CRD's conversions from one apiVersion to another, if there is any. */
export function findRoute(
  conversions: readonly Conversion[],
  from: string,
  to: string,
): Conversion[] | undefined {
  const routes = new Map<string, Conversion[]>([[from, []]]);
  // A Map's iterator visits what is added on the way, which makes this a breadth-first search.
  for (const [reached, route] of routes) {
    for (const step of conversions) {
      const next = step.to.apiVersion;
      if (step.kind.apiVersion === reached && !routes.has(next)) routes.set(next, [...route, step]);
    }
  }
  return routes.get(to);
}

/** A sentence that names each pair of apiVersions without a route, or undefined if there is none. */
export function missingRoutes(
  crd: string,
  conversions: readonly Conversion[],
  served: readonly string[] = [],
): string | undefined {
  const known = conversions.flatMap(({ kind, to }) => [kind.apiVersion, to.apiVersion]);
  const versions = [...new Set([...known, ...served])];
  const missing = versions.flatMap((from) =>
    versions
      .filter((to) => !findRoute(conversions, from, to))
      .map((to) => `from ${versionOf(from)} to ${versionOf(to)}`),
  );
  if (missing.length === 0) return undefined;
  return `${crd} cannot be converted ${missing.join(", or ")}. Add onConvert handlers, both ways, for each version.`;
}
