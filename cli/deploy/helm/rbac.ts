import type { OperatorDefinition } from "../../../src/operator/definition.js";
import { rulesOf } from "../../../src/operator/permissions/derive.js";
import { roleManifests, serviceAccount } from "../../../src/operator/permissions/rbac.js";
import { describeRule, simplify, singleVerbs, type Rule } from "../../../src/operator/permissions/rules.js";
import type { Setup } from "../workload.js";
import { Release } from "./release.js";
import { action, Block, fromValues } from "./template.js";

/** A CRD's conversion belongs to the release whose Service it calls, for as long as that Service exists. */
const toSeeOtherReleases = { apiGroup: "", resource: "services", verbs: ["get"], namespaces: ["*"] };

/**
 * The ServiceAccount and its roles. Which rules depend on a value is found by deriving them with and without it, so
 * no list of them is kept here.
 */
export function rbacTemplates(setup: Setup): unknown[] {
  const [release, inRange] = [new Release(setup), new Release(setup, "$")];
  const { operator, installation } = release;
  const rules = (changes: Partial<OperatorDefinition>): Rule[] =>
    rulesOf({ ...operator, ...changes }, installation.namespace);

  const webhooks = operator.webhooks && { ...operator.webhooks, certificate: { certFile: "", keyFile: "" } };
  const watched = action(". | quote");
  const withNamespaces = rules({ webhooks, namespaces: [watched] });
  const always = withNamespaces.filter(({ namespace }) => namespace !== watched);
  const inEachNamespace = without(withNamespaces, always);
  const byDefault = without(rules({ webhooks }), always);
  const writesConversion = operator.webhooks?.conversions.size && !operator.webhooks.certificate;
  const permissions = [...operator.permissions, ...(writesConversion ? [toSeeOtherReleases] : [])];
  const selfManaged = without(rules({ namespaces: [watched], permissions }), withNamespaces);

  const watching = [roles(inEachNamespace, inRange, ":watch"), roles(byDefault, release, ":watch")] as const;
  const certificates = roles(selfManaged, release, ":certificates");
  return [
    release.labelled(serviceAccount(installation), { annotations: fromValues("serviceAccount.annotations") }),
    ...roles(always, release, ""),
    ...(inEachNamespace.length > 0 ? [new Block("range .Values.watchNamespaces", ...watching)] : []),
    ...(selfManaged.length > 0 ? [new Block("if not .Values.certManager.enabled", certificates)] : []),
  ];
}

function roles(rules: readonly Rule[], release: Release, suffix: string): object[] {
  const { installation, clusterName } = release;
  const nameIn = (namespace: string | undefined): string =>
    (namespace === installation.namespace ? installation.name : clusterName) + suffix;
  return roleManifests(rules, installation, nameIn).map((role) => release.labelled(role));
}

function without(rules: readonly Rule[], others: readonly Rule[]): Rule[] {
  const granted = new Set(singleVerbs(others).map(describeRule));
  return simplify(singleVerbs(rules).filter((rule) => !granted.has(describeRule(rule))));
}
