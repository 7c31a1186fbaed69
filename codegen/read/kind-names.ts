/** What a kind can be called. */
export interface KindNames {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly aliases?: readonly string[];
}

export function splitApiVersion(apiVersion: string): { group: string; version: string } {
  const slash = apiVersion.indexOf("/");
  return { group: apiVersion.slice(0, Math.max(0, slash)), version: apiVersion.slice(slash + 1) };
}

/**
 * Whether kubectl would take `name` for this kind: `Deployment`, `deploy`, `deployments.apps`,
 * `deployments.v1.apps`. `apps/v1/Deployment` works too.
 */
export function answersTo(name: string, { apiVersion, kind, plural, aliases = [] }: KindNames): boolean {
  const { group, version } = splitApiVersion(apiVersion);
  const suffixes = ["", `.${group}`, `.${version}.${group}`];
  const names = [kind, plural, ...aliases].flatMap((word) => suffixes.map((suffix) => word + suffix));
  return [...names, `${apiVersion}/${kind}`].some((known) => known.toLowerCase() === name.toLowerCase());
}
