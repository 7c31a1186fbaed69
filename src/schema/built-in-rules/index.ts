// What Kubernetes checks in code and not in its schemas. An operator imports this only after a refusal.
import { own } from "../../base/json.js";
import type { Descriptor } from "../kind.js";
import { formatPath, type Problem } from "../problem.js";
import { validateObject } from "../validate.js";
import { toWire } from "../wire.js";
import { autoscaler } from "./autoscaling.js";
import { configurationKinds } from "./configuration.js";
import { decode } from "./decode.js";
import { networkingKinds } from "./networking.js";
import { applyRule, each, type Rule } from "./rule.js";
import { storageKinds } from "./volumes.js";
import { workloadKinds } from "./workloads.js";

export { autoscalerV1 } from "./autoscaling.js";
export { byDefault } from "./rule.js";

/** The minor version of the Kubernetes that the rules follow, unless they are given another. */
const modelledMinor = 34;

const kinds: Readonly<Record<string, Rule>> = {
  ...workloadKinds,
  ...networkingKinds,
  ...storageKinds,
  ...configurationKinds,
  HorizontalPodAutoscaler: autoscaler,
};

const finalizers = each(
  (name: string) =>
    !/\/|^(kubernetes|orphan|foregroundDeletion)$/.test(name) &&
    "must have a domain, as in example.com/cleanup",
);
/** These kinds' own code has no rule on finalizers. */
const takesAnyFinalizer = /^(APIService|Lease|\w+WebhookConfiguration|RuntimeClass|PodDisruptionBudget)$/;

/** Why the API server would refuse to create an object of any kind, or drop part of it. Each field is named once. */
export function creationProblems(descriptor: Descriptor, object: unknown, minor = modelledMinor): Problem[] {
  // A server drops stopSignal unseen, unless its feature is on.
  const problems = validateObject(descriptor, object).filter(
    ({ path, rule }) => !(descriptor.builtIn && rule === "enum" && path.at(-1) === "stopSignal"),
  );
  // As on the server, the rules count on the types.
  if (!descriptor.builtIn || problems.some(({ rule }) => rule === "type")) return problems;

  const { kind, schema } = descriptor;
  const { decoded, problems: undecodable } = decode(schema, toWire(object));
  const rule = own(kinds, kind);
  const metadata = {
    finalizers: rule !== undefined && !takesAnyFinalizer.test(kind) && finalizers,
  };
  const named = new Set(problems.map(({ path }) => formatPath(path)));
  const further = [...undecodable, ...applyRule([{ metadata }, rule], decoded, minor)];
  return [
    ...problems,
    ...further.filter(({ path }) => !named.has(formatPath(path)) && named.add(formatPath(path))),
  ];
}
