import { join } from "node:path";
import { expect, test } from "vitest";
import { isMissed, isWronglyRefused, judgeManifests } from "../conformance/built-in.js";
import { folder, yaml } from "../read/support.js";
import { describeModelledServer, judge } from "../schema/judge.js";

const count = Number(process.env.BUILT_IN_VALUES ?? 200);
const seed = process.env.BUILT_IN_SEED ?? "1";

const labels = { app: "web" };
const podSpec = (container = {}, spec = {}) => ({
  containers: [{ name: "web", image: "web", ...container }],
  ...spec,
});
const template = (container = {}, spec = {}) => ({ metadata: { labels }, spec: podSpec(container, spec) });
const of = (apiVersion: string, kind: string) => (fields: object) => ({
  apiVersion,
  kind,
  metadata: { name: "built-in" },
  ...fields,
});
const withSpec =
  (apiVersion: string, kind: string, base = {}) =>
  (spec: object) =>
    of(apiVersion, kind)({ spec: { ...base, ...spec } });

const pod = (container: object, spec = {}) => of("v1", "Pod")({ spec: podSpec(container, spec) });
const workload = { selector: { matchLabels: labels }, template: template() };
const deployment = withSpec("apps/v1", "Deployment", workload);
const statefulSet = withSpec("apps/v1", "StatefulSet", workload);
const job = withSpec("batch/v1", "Job");
const cronJob = withSpec("batch/v1", "CronJob", {
  jobTemplate: { spec: { template: template({}, { restartPolicy: "Never" }) } },
});
const service = withSpec("v1", "Service", { ports: [{ port: 80 }] });
const lease = withSpec("coordination.k8s.io/v1", "Lease");
const [configMap, secret] = [of("v1", "ConfigMap"), of("v1", "Secret")];
const route = (path: object) =>
  withSpec(
    "networking.k8s.io/v1",
    "Ingress",
  )({
    rules: [{ http: { paths: [{ backend: { service: { name: "web", port: { number: 80 } } }, ...path }] } }],
  });
const mounted = { volumeMounts: [{ name: "data", mountPath: "/data" }] };
const claim = {
  metadata: { name: "data" },
  spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: 1 } } },
};

/** The path and a part of the message of the one error, or nothing for an object that is valid. */
// prettier-ignore
const cases: [what: string, object: object, error?: string][] = [
  ["GB as a unit", pod({ resources: { limits: { memory: "1GB" } } }), "spec.containers[0].resources.limits.memory: must be a quantity"],
  ["a request above its limit", pod({ resources: { requests: { memory: "1Gi" }, limits: { memory: "1G" } } }), "requests.memory: must be at most its limit"],
  ["a request and a limit that differ only in form", pod({ resources: { requests: { cpu: 0.5 }, limits: { cpu: "500m" } } })],
  ["no containers", deployment({ template: template({}, { containers: [] }) }), "spec.template.spec.containers: must not be empty"],
  ["a selector that misses", deployment({ selector: { matchLabels: { app: "other" } } }), 'spec.template.metadata.labels: must match the selector, and do not in "app"'],
  ["a selector by absence", deployment({ selector: { matchExpressions: [{ key: "tier", operator: "NotIn", values: ["a"] }] } })],
  ["a mount with no volume", pod(mounted), "volumeMounts[0].name: must be the name of one of the Pod's volumes"],
  ["a volume with no source", pod(mounted, { volumes: [{ name: "data" }] })],
  ["a mount of a claim template", statefulSet({ template: template(mounted), volumeClaimTemplates: [claim] })],
  ["a broken volume that a claim template replaces", statefulSet({ template: template(mounted, { volumes: [{ name: "data", secret: {} }] }), volumeClaimTemplates: [claim] })],
  ["a decimal file mode", pod({}, { volumes: [{ name: "a", secret: { secretName: "a", defaultMode: 644 } }] }), "defaultMode: must be from 0 to 0777"],
  ["an init container with a container's name", pod({}, { initContainers: [{ name: "web", image: "a" }] }), "spec.containers[0].name: must be unique"],
  ["a quoted port", service({ ports: [{ port: 80, targetPort: "8080" }] }), "targetPort: must be a number or a port's name: remove the quotes"],
  ["one port for two protocols", service({ ports: [{ name: "a", port: 53 }, { name: "b", port: 53, protocol: "UDP" }] })],
  ["one port twice, once by default", service({ ports: [{ name: "a", port: 53 }, { name: "b", port: 53, protocol: "TCP" }] }), "spec.ports[1].port: must be unique"],
  ["a headless Service with no ports", service({ clusterIP: "None", ports: null })],
  ["a path with no type", route({ path: "/" }), "paths[0].pathType: is required"],
  ["a Job that restarts always", job({ template: template({}, { restartPolicy: "Always" }) }), "restartPolicy: must be OnFailure or Never in a Job"],
  ["a Job that does so by default", job({ template: template() }), "restartPolicy: must be OnFailure or Never in a Job"],
  ["a schedule with seconds", cronJob({ schedule: "0 0 * * * *" }), "spec.schedule: must have five fields"],
  ["7 for Sunday", cronJob({ schedule: "0 0 * * 7" }), "spec.schedule: has an invalid day of the week"],
  ["names, steps and ? in a schedule", cronJob({ schedule: "5/10 0-23/2 ? JAN,jul Mon-Fri", timeZone: "Etc/UTC" })],
  ["an interval as a schedule", cronJob({ schedule: "@every 1h30m" })],
  ["a city that is no time zone", cronJob({ schedule: "@daily", timeZone: "Europe/Munich" }), "spec.timeZone: must be a time zone"],
  ["1.1 MB in a ConfigMap", configMap({ data: { a: "x".repeat(1_100_000) } }), "data: must have at most 1 MiB"],
  ["1 MiB in a Secret", secret({ data: { a: Buffer.alloc(2 ** 20).toString("base64") } })],
  ["a slash in a key", configMap({ data: { "conf/a": "" } }), 'data["conf/a"]: the key must be'],
  ["half a certificate", secret({ type: "kubernetes.io/tls", stringData: { "tls.crt": "a" } }), "stringData: must have tls.key"],
  ["a certificate to be filled in", secret({ type: "kubernetes.io/tls", data: { "tls.crt": null }, stringData: { "tls.key": "" } })],
  ["a token with its account", secret({ type: "kubernetes.io/service-account-token", metadata: { name: "a", annotations: { "kubernetes.io/service-account.name": "a" } } })],
  ["a finalizer with no domain", configMap({ metadata: { name: "a", finalizers: ["cleanup"] } }), "metadata.finalizers[0]: must have a domain"],
  ["a long name for a CronJob", { ...cronJob({ schedule: "@daily" }), metadata: { name: "a".repeat(53) } }, "metadata.name: must have at most 52"],
  ["a rule with no API group", of("rbac.authorization.k8s.io/v1", "Role")({ rules: [{ resources: ["pods"], verbs: ["get"] }] }), "rules[0].apiGroups: is required"],
  ["a time in milliseconds", lease({ renewTime: "2030-01-31T12:00:00.000Z" }), "spec.renewTime: must have six fractional digits"],
  ["a time in microseconds", lease({ renewTime: "2030-01-31T12:00:00.000000+01:00" })],
];

describeModelledServer("validate and the API server", () => {
  test("agree on common mistakes, and on what only looks like one", async () => {
    const dir = folder({ "cases.yaml": yaml(...cases.map(([, object]) => object)) });
    const { originals } = await judgeManifests(judge, dir.path(), 0, seed);
    const verdicts = originals.map(({ refusal, errors }, index) => ({
      what: cases[index][0],
      isRefused: refusal !== undefined,
      errors: errors.map(({ path, message }) => `${path}: ${message}`),
    }));
    expect(verdicts).toEqual(
      cases.map(([what, , error]) => ({
        what,
        isRefused: Boolean(error),
        errors: error ? [expect.stringContaining(error)] : [],
      })),
    );
  });

  test("agree on seeded changes to realistic manifests", async () => {
    const dir = join(import.meta.dirname, "../conformance/manifests");
    const { originals, mutants } = await judgeManifests(judge, dir, count, seed);
    expect(originals.filter(({ refusal, errors }) => refusal || errors.length > 0)).toEqual([]);
    expect(mutants.filter(isWronglyRefused).map(({ errors }) => errors)).toEqual([]);
    expect(mutants.filter(isMissed).length).toBeLessThan(
      mutants.filter(({ refusal }) => refusal).length / 10,
    );
  });
});
