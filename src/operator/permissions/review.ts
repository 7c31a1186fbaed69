import type { Logger } from "../../base/logger.js";
import { toError } from "../../base/to-error.js";
import type { Transport } from "../../client/transport.js";
import type { Ref } from "../../schema/object.js";
import type { OperatorDefinition } from "../definition.js";
import { delegationAdvice } from "./delegation.js";
import { requiredRulesOf } from "./derive.js";
import { describeRule, simplify, singleVerbs, type Rule } from "./rules.js";

type Requester = Pick<Transport, "request">;

const everything: Rule = { apiGroup: "*", resource: "*", verbs: ["*"] };

/** Logs, in one message, every right that the operator needs and lacks. It never rejects. */
export async function reportMissingRules(
  transport: Transport,
  operator: OperatorDefinition,
  log: Logger,
): Promise<void> {
  try {
    const rules = requiredRulesOf(operator, await transport.defaultNamespace());
    for (const advice of delegationAdvice(rules)) log.warn(advice);
    const missing = await missingRules(transport, rules);
    if (missing.length === 0) return;
    log.error(
      `missing RBAC rules: ${missing.map(describeRule).join("; ")}. ` +
        "`crdkit manifests` prints them, and they take effect without a restart.",
    );
  } catch (thrown) {
    if (!transport.closed)
      log.warn({ error: toError(thrown).message }, "cannot check the operator's RBAC rules");
  }
}

/**
 * Asks about one verb at a time, so that it never competes with real work. One rules review a namespace would
 * be fewer requests, but it knows nothing of webhook authorizers, and cannot be asked about the whole cluster.
 * @param account The ServiceAccount to ask about, if not the caller.
 */
export async function missingRules(
  server: Requester,
  rules: readonly Rule[],
  account?: Ref,
): Promise<Rule[]> {
  if (await isAllowed(server, everything, account)) return [];
  const missing = [];
  for (const rule of singleVerbs(rules)) if (!(await isAllowed(server, rule, account))) missing.push(rule);
  return simplify(missing);
}

async function isAllowed(server: Requester, rule: Rule, account: Ref | undefined): Promise<boolean> {
  const { apiGroup: group, verbs, name, namespace } = rule;
  const [resource, subresource] = rule.resource.split("/");
  const resourceAttributes = { verb: verbs[0], group, resource, subresource, name, namespace };
  const subject = account && {
    user: `system:serviceaccount:${account.namespace}:${account.name}`,
    groups: ["system:authenticated", "system:serviceaccounts", `system:serviceaccounts:${account.namespace}`],
  };
  const { status } = await server.request<{ status: { allowed: boolean } }>({
    method: "POST",
    path: `/apis/authorization.k8s.io/v1/${subject ? "" : "self"}subjectaccessreviews`,
    body: { spec: { ...subject, resourceAttributes } },
  });
  return status.allowed;
}
