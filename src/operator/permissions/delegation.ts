/**
 * The API server asks for more than a write's own verb where the write gives rights to someone else: a role, a
 * binding or a certificate. Such verbs are never derived, since unless they name a role or a signer they make the
 * operator a cluster administrator, and only its author knows the names.
 */
import type { Rule } from "./rules.js";

const rbac = "rbac.authorization.k8s.io";
const certificates = "certificates.k8s.io";
const requests = "certificatesigningrequests";
const writes = ["create", "update", "patch"];

/** Completes declared rules: the right to approve or sign for a signer is of no use without the write that does it. */
export function withSignerRules(declared: readonly Rule[]): Rule[] {
  const implied = Object.entries({ approve: `${requests}/approval`, sign: `${requests}/status` })
    .filter(([verb]) => grants(declared, certificates, ["signers"], [verb]))
    .filter(([, resource]) => !grants(declared, certificates, [resource], writes))
    .map(([, resource]) => ({ apiGroup: certificates, resource, verbs: ["patch", "update"] }));
  // Neither signers nor requests are in a namespace, so a Role would grant nothing.
  const isClusterScoped = ({ apiGroup, resource }: Rule): boolean =>
    apiGroup === certificates && ["signers", requests].includes(resource.split("/")[0]!);
  return [
    ...declared.map((rule) => (isClusterScoped(rule) ? { ...rule, namespace: undefined } : rule)),
    ...implied,
  ];
}

/** For each such write that the rules allow but the server may still refuse, the permission to declare. */
export function delegationAdvice(rules: readonly Rule[]): string[] {
  const mayWrite = (apiGroup: string, ...resources: string[]): boolean =>
    grants(rules, apiGroup, resources, writes);
  const add = (apiGroup: string, resource: string, verb: string, name: string): string =>
    `add { apiGroup: "${apiGroup}", resource: "${resource}", verbs: ["${verb}"], names: ["${name}"]` +
    `${resource === "clusterroles" ? ", namespaced: false" : ""} } to \`permissions\``;
  const advice: string[] = [];

  if (
    mayWrite(rbac, "rolebindings", "clusterrolebindings") &&
    !grants(rules, rbac, ["roles", "clusterroles"], ["bind"])
  ) {
    advice.push(
      "the operator can bind a role only if it holds every right in that role. " +
        `For any other, ${add(rbac, "clusterroles", "bind", "ROLE")}, or the same for "roles".`,
    );
  }
  for (const resource of ["roles", "clusterroles"]) {
    if (!mayWrite(rbac, resource) || grants(rules, rbac, [resource], ["escalate"])) continue;
    advice.push(
      `the operator can write ${resource} only with rights that it holds itself. ` +
        `Declare those rights, or ${add(rbac, resource, "escalate", "ROLE")}.`,
    );
  }

  const hasSigner = (...verbs: string[]): boolean => grants(rules, certificates, ["signers"], verbs);
  // Every handler of the kind may write its status, so that alone does not tell a signer from an approver.
  const isUndecided = mayWrite(certificates, `${requests}/status`) && !hasSigner("approve", "sign");
  if (isUndecided || (mayWrite(certificates, `${requests}/approval`) && !hasSigner("approve")))
    advice.push(`to approve or deny ${requests}, ${add(certificates, "signers", "approve", "SIGNER")}.`);
  if (isUndecided) advice.push(`to sign ${requests}, ${add(certificates, "signers", "sign", "SIGNER")}.`);
  return advice;
}

/** Whether some rule gives one of the verbs on one of the resources. */
function grants(rules: readonly Rule[], apiGroup: string, resources: string[], verbs: string[]): boolean {
  return rules.some(
    (rule) =>
      rule.apiGroup === apiGroup &&
      [...resources, "*"].includes(rule.resource) &&
      rule.verbs.some((verb) => verb === "*" || verbs.includes(verb)),
  );
}
