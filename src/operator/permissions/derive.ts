import { own } from "../../base/json.js";
import { namespaceDescriptor } from "../../cache/watches.js";
import { usesMetadata } from "../../core/traits.js";
import { watchedScope } from "../../engine/sources.js";
import type { Definition } from "../../handlers/definition.js";
import { isGlob } from "../../handlers/namespaces.js";
import { isOnDemand, kindId, narrow, scopeOf, type Scope } from "../../handlers/scope.js";
import { groupOf } from "../../handlers/webhooks/define.js";
import type { Descriptor, Kind } from "../../schema/kind.js";
import { webhookPermissions, wiringPermissions } from "../../webhooks/manifests.js";
import { leaseVerbs } from "../coordination/options.js";
import type { OperatorDefinition } from "../definition.js";
import { withSignerRules } from "./delegation.js";
import type { Permission } from "./permission.js";
import { simplify, type Rule } from "./rules.js";

type Resource = Pick<Descriptor, "apiVersion" | "plural" | "namespaced">;

const events: Resource = { apiVersion: "v1", plural: "events", namespaced: true };
const leases: Resource = { apiVersion: "coordination.k8s.io/v1", plural: "leases", namespaced: true };

/** Every right that an operator uses when it runs in the namespace `home`, and no other. */
export function rulesOf(operator: OperatorDefinition, home: string): Rule[] {
  const optional = wiringPermissions(operator.webhooks).flatMap((permission) =>
    declared(permission, {}, home),
  );
  return simplify([...requiredRulesOf(operator, home), ...optional]);
}

/** Those that it cannot work without. A release adds none, so that a new image runs under the old roles. */
export function requiredRulesOf(operator: OperatorDefinition, home: string): Rule[] {
  const { handlers, indices, namespaces, coordination, webhooks, permissions } = operator;
  const scope = namespaces ? { namespaces } : {};
  const siblingsOf = ({ kind }: Definition): Definition[] =>
    handlers.filter((other) => kindId(other.kind) === kindId(kind));
  const cached = [
    ...handlers.flatMap(({ owns, reads }) => [...owns, ...reads]),
    ...indices.map(({ kind }) => kind),
  ];
  return simplify([
    ...handlers.flatMap((handler) => toWatch(handler.kind, watchedScope(scope, siblingsOf(handler)))),
    ...cached.flatMap((kind) => toWatch(kind, within(scope, kind))),
    ...handlers.flatMap((handler) => [...toHandle(handler, scope, operator), ...toOwn(handler, scope)]),
    // A webhook is sent only a Scale, and reads the object itself.
    ...(webhooks?.admissions ?? [])
      .filter(({ subresources }) => subresources.includes("scale"))
      .flatMap(({ kind }) => allow(["get"], kind, within(scope, kind))),
    ...allow(leaseVerbs[coordination.mode], leases, { namespaces: [coordination.namespace ?? home] }),
    ...withSignerRules(
      [...permissions, ...webhookPermissions(webhooks)].flatMap((permission) =>
        declared(permission, scope, home),
      ),
    ),
  ]);
}

function toWatch(kind: Kind, scope: Scope): Rule[] {
  const followsNamespaces = kind.namespaced && scope.namespaces?.some(isGlob);
  const watched = followsNamespaces ? [kind, namespaceDescriptor] : [kind];
  return [
    ...watched.flatMap((resource) => allow(["list", "watch"], resource, scope)),
    ...(isOnDemand(kind) ? allow(["get"], kind, scope) : []),
  ];
}

/** Nothing shows whether a handler returns a result or fails, so each may write status and post Events. */
function toHandle(handler: Definition, operatorScope: Scope, { former }: OperatorDefinition): Rule[] {
  const { kind } = handler;
  const { schema, statusSubresource } = kind["~descriptor"];
  const scope = within(operatorScope, kind);
  const hasStatus = own(schema.properties, "status") !== undefined || schema.preserveUnknown === true;
  const patchesObject =
    usesMetadata(handler) || former.finalizers.length > 0 || (hasStatus && !statusSubresource);
  return [
    // An object is read again after a conflict.
    ...allow(patchesObject ? ["get", "patch"] : ["get"], kind, scope),
    ...(statusSubresource ? allow(["patch"], kind, scope, "status") : []),
    ...allow(["create", "patch"], events, kind.namespaced ? scope : { namespaces: ["default"] }),
  ];
}

function toOwn({ kind, owns, ownsElsewhere, recreate, prune }: Definition, operatorScope: Scope): Rule[] {
  return owns.flatMap((child) => {
    const elsewhere = ownsElsewhere.includes(child);
    // The children of a namespaced object are in its namespace, unless they are declared to be elsewhere.
    const scope = within(operatorScope, kind.namespaced && !elsewhere ? kind : child);
    const deletes = prune || elsewhere || recreate.some((other) => kindId(other) === kindId(child));
    return [
      ...allow(["create", "patch", ...(deletes ? ["delete"] : [])], child, scope),
      // The OwnerReferencesPermissionEnforcement admission plugin asks for it, because of blockOwnerDeletion.
      ...allow(["update"], kind, kind.namespaced ? within(operatorScope, kind) : scope, "finalizers"),
    ];
  });
}

function declared(permission: Permission, operatorScope: Scope, home: string): Rule[] {
  const { verbs, subresource, names = [undefined] } = permission;
  const namespaces = permission.namespaces === "own" ? [home] : permission.namespaces;
  const [resource, scope] =
    "kind" in permission
      ? [permission.kind, within(operatorScope, permission.kind)]
      : [
          {
            apiVersion: `${permission.apiGroup}/`,
            plural: permission.resource,
            namespaced: permission.namespaced ?? true,
          },
          operatorScope,
        ];
  return allow(verbs, resource, namespaces ? { namespaces } : scope, subresource).flatMap((rule) =>
    names.map((name) => ({ ...rule, name })),
  );
}

function within(operatorScope: Scope, kind: Kind): Scope {
  return narrow(operatorScope, scopeOf(kind));
}

function allow(verbs: readonly string[], kind: Resource, scope: Scope, subresource?: string): Rule[] {
  const apiGroup = groupOf(kind.apiVersion);
  const resource = subresource ? `${kind.plural}/${subresource}` : kind.plural;
  // RBAC has no globs, and the namespaces that will match one are not known yet.
  const named = kind.namespaced && !scope.namespaces?.some(isGlob) ? scope.namespaces : undefined;
  return (named ?? [undefined]).map((namespace) => ({ apiGroup, resource, verbs, namespace }));
}
