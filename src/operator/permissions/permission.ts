import { checkOptions, type OptionNames } from "../../base/options.js";
import { checkNamespaces } from "../../handlers/namespaces.js";
import { isKind } from "../../handlers/scope.js";
import type { Kind } from "../../schema/kind.js";

type Verb = "get" | "list" | "watch" | "create" | "update" | "patch" | "delete" | (string & {});

interface Grant {
  /** RBAC's verbs. `client.apply` needs `create` and `patch`; `client.watch` needs `list` and `watch`. */
  readonly verbs: readonly Verb[];
  /** Such as `status` or `scale`. Default: the object itself. */
  readonly subresource?: string;
  /** Only the objects with these names. Default: all. */
  readonly names?: readonly string[];
  /**
   * Names or globs, or `"own"` for the namespace that the operator runs in. A glob, such as `["*"]`, takes a
   * ClusterRole. Default: those of `Kind.where`, or else the operator's.
   */
  readonly namespaces?: readonly string[] | "own";
}

interface OfKind {
  /** A generated class. */
  readonly kind: Kind;
}

/** For a resource that has no generated class. */
interface OfResource {
  /** `""` is the core group. */
  readonly apiGroup: string;
  /** The plural, such as `pods`. */
  readonly resource: string;
  /** Default: true. */
  readonly namespaced?: boolean;
}

/** A right that the handlers do not show, because only calls to `client` need it. */
export type Permission = Grant & (OfKind | OfResource);

const fieldNames: OptionNames<Grant & OfKind & OfResource> = {
  kind: true,
  apiGroup: true,
  resource: true,
  namespaced: true,
  verbs: true,
  subresource: true,
  names: true,
  namespaces: true,
};

export function checkPermissions(permissions: readonly Permission[]): readonly Permission[] {
  for (const [index, permission] of permissions.entries()) {
    const what = `permissions[${index}]`;
    checkOptions(what, permission, fieldNames);
    const { verbs, names, namespaces } = permission;
    const hasTarget =
      "kind" in permission
        ? isKind(permission.kind)
        : typeof permission.apiGroup === "string" && Boolean(permission.resource);
    if (!hasTarget) {
      throw new TypeError(
        `${what} needs a generated class as \`kind\`, or an \`apiGroup\` and a \`resource\`.`,
      );
    }
    if (!isWords(verbs)) throw new TypeError(`${what}.verbs must list verbs, such as ["get"].`);
    // To RBAC, no names means every name.
    if (names && !isWords(names)) throw new TypeError(`${what}.names must list names, or be left out.`);
    if (namespaces === undefined || namespaces === "own") continue;
    if (!isWords(namespaces)) throw new TypeError(`${what}.namespaces must list namespaces, or be "own".`);
    checkNamespaces(namespaces, `${what}.namespaces`);
  }
  return permissions;
}

function isWords(list: unknown): boolean {
  return Array.isArray(list) && list.length > 0 && list.every((word) => word && typeof word === "string");
}
