/** Some verbs on one resource, in one namespace or cluster-wide. */
export interface Rule {
  readonly apiGroup: string;
  /** Such as `pods` or `pods/status`. */
  readonly resource: string;
  readonly verbs: readonly string[];
  /** Undefined stands for all objects. */
  readonly name?: string | undefined;
  /** Undefined stands for the whole cluster. */
  readonly namespace?: string | undefined;
}

/** One rule for each verb of each rule. */
export function singleVerbs(rules: readonly Rule[]): Rule[] {
  return rules.flatMap((rule) => rule.verbs.map((verb) => ({ ...rule, verbs: [verb] })));
}

/** The same rights in the fewest rules, in a fixed order. */
export function simplify(rules: readonly Rule[]): Rule[] {
  const merged = new Map<string, Rule>();
  for (const rule of rules) {
    const verbs = new Set([...(merged.get(targetOf(rule))?.verbs ?? []), ...rule.verbs]);
    merged.set(targetOf(rule), { ...rule, verbs: [...verbs].sort() });
  }
  const withoutWhatWiderRulesGrant = (rule: Rule): Rule => {
    const wider = [{ name: undefined }, { namespace: undefined }, { name: undefined, namespace: undefined }]
      .map((widening) => merged.get(targetOf({ ...rule, ...widening })))
      .filter((other) => other !== rule);
    return {
      ...rule,
      verbs: rule.verbs.filter((verb) => !wider.some((other) => other?.verbs.includes(verb))),
    };
  };
  return [...merged.keys()]
    .sort()
    .map((target) => withoutWhatWiderRulesGrant(merged.get(target)!))
    .filter(({ verbs }) => verbs.length > 0);
}

/** `get, patch widgets/status (example.com) in namespace shop` */
export function describeRule({ apiGroup, resource, verbs, name, namespace }: Rule): string {
  return [
    verbs.join(", "),
    resource,
    apiGroup && `(${apiGroup})`,
    name && `named ${name}`,
    namespace === undefined ? "cluster-wide" : `in namespace ${namespace}`,
  ]
    .filter(Boolean)
    .join(" ");
}

function targetOf({ namespace = "", apiGroup, resource, name = "" }: Rule): string {
  return [namespace, apiGroup, resource, name].join(" ");
}
