import { expect, test } from "vitest";
import { ClusterReader } from "../../codegen/read/cluster.js";
import { Transport } from "../../src/client/transport.js";
import { describeTrial, tryValue } from "../conformance/differential.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { judge } from "./judge.js";

const container = { name: "web", image: "web" };
const pod = (more: object, spec = {}) => ({ spec: { containers: [{ ...container, ...more }], ...spec } });
const workload = (spec = {}) => ({
  spec: {
    selector: { matchLabels: { app: "web" } },
    template: { metadata: { creationTimestamp: null, labels: { app: "web" } }, ...pod({}) },
    ...spec,
  },
});
const role = { kind: "Role", name: "reader" };

// prettier-ignore
const cases: [what: string, valid: boolean, type: string, fields: object][] = [
  ["nulls and an empty status", true, "apps/v1/Deployment", { ...workload({ replicas: null, strategy: {} }), status: {} }],
  ["a null item", true, "v1/Pod", pod({ args: [null] })],
  ["a quantity that is a fraction", true, "v1/Pod", pod({ resources: { limits: { cpu: 0.5, memory: "1Gi" } } })],
  ["a repeated key in a map list", true, "v1/Pod", pod({ env: [{ name: "A" }, { name: "A" }] })],
  ["an empty enum value", true, "v1/Pod", pod({ imagePullPolicy: "" })],
  ["empty and wrapped base64", true, "v1/Secret", { data: { a: "", b: "aGVs\nbG8=", c: null } }],
  ["a colon in a role's name", true, "rbac.authorization.k8s.io/v1/ClusterRole", { metadata: { name: "test:Reader" } }],
  ["a required field that is defaulted", true, "rbac.authorization.k8s.io/v1/RoleBinding", { roleRef: role }],
  ["a required field that is optional", true, "apps/v1/StatefulSet", workload()],
  ["a review without a name", true, "authentication.k8s.io/v1/TokenReview", { metadata: {}, spec: { token: "a" } }],
  ["a dot in a namespace's name", false, "v1/Namespace", { metadata: { name: "a.b" } }],
  ["text that is not base64", false, "v1/Secret", { data: { a: "plain text" } }],
  ["a number in a map of strings", false, "v1/ConfigMap", { data: { a: 1 } }],
  ["a number in a label", false, "v1/ConfigMap", { metadata: { name: "a", labels: { a: 1 } } }],
  ["an unknown field", false, "v1/Pod", pod({ imagee: "web" })],
  ["an unknown field in the metadata", false, "v1/ConfigMap", { metadata: { name: "a", label: {} } }],
  ["an unknown enum value", false, "v1/Pod", pod({}, { restartPolicy: "Sometimes" })],
  ["no containers", false, "v1/Pod", { spec: {} }],
  ["a count beyond 32 bits", false, "apps/v1/Deployment", workload({ replicas: 2 ** 31 })],
];

describeCluster("for a built-in kind, the validator and the API server agree on", () => {
  test.for(cases)("%s", async ([, valid, type, fields], { onTestFinished }) => {
    const transport = new Transport({ kubeConfig: cluster.kubeConfig });
    onTestFinished(() => transport.close());
    const [kind] = await new ClusterReader(transport).definitions(type);
    const value = { apiVersion: kind.apiVersion, kind: kind.kind, metadata: { name: "built-in" }, ...fields };
    const trial = await tryValue(judge, kind, "create", value);
    expect([trial.refusal === undefined, trial.problems.length], describeTrial(trial)).toEqual([
      valid,
      valid ? 0 : 1,
    ]);
  });
});
