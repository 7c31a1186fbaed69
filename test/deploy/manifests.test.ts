import { expect, test } from "vitest";
import { manifests } from "../../cli/deploy/manifests.js";
import { toYaml } from "../../cli/yaml.js";
import { nothing, operatorOf, widget } from "./support.js";

const handlers = [widget("example.com").onCreate({ id: "c" }, nothing)];
const deployment = (options: object, flags = {}): any =>
  manifests(operatorOf({ handlers, ...options }), flags).find(({ kind }) => kind === "Deployment")!.spec;

test("without coordination, two pods never run at once", () => {
  expect(deployment({})).toMatchObject({ replicas: 1, strategy: { type: "Recreate" } });
  expect(() => deployment({}, { replicas: 2 })).toThrow("--replicas: each replica would handle every object");
});

test("the pod gets longer to stop than the operator takes", () => {
  expect(deployment({ shutdownTimeout: "2m" }).template.spec.terminationGracePeriodSeconds).toBe(130);
});

test("the probes go to the port that the operator opens", () => {
  expect(deployment({ monitoring: { port: 9100 } }).template.spec.containers[0]).toMatchObject({
    env: [{ name: "CRDKIT_MONITORING_PORT", value: "9100" }],
    ports: [{ name: "monitoring", containerPort: 9100 }],
    readinessProbe: { httpGet: { path: "/readyz", port: "monitoring" } },
  });
});

test("a monitoring port on loopback is moved to where the kubelet can reach it", () => {
  const env = (host: string) => deployment({ monitoring: { host } }).template.spec.containers[0].env;
  expect(env("127.0.0.1")[1]).toMatchObject({ valueFrom: { fieldRef: { fieldPath: "status.podIP" } } });
  expect(env("0.0.0.0")).toHaveLength(1);
});

test("each watched namespace gets a Role, bound to the account in the operator's own", () => {
  const all = manifests(operatorOf({ handlers, namespaces: ["a", "b"] }), {
    namespace: "ops",
    rbacOnly: true,
  });
  expect(all.map(({ kind, metadata }) => `${kind} ${metadata.namespace}`)).toEqual([
    ...["ServiceAccount ops", "Role a", "RoleBinding a", "Role b", "RoleBinding b"],
  ]);
  expect(all[2]!.subjects).toEqual([
    { kind: "ServiceAccount", name: "deploy-example-com", namespace: "ops" },
  ]);
});

test("a namespace that kubectl would read as a boolean or a number is quoted", () => {
  for (const namespace of ["no", "on", "y", "007", "1e3"]) {
    expect(toYaml(manifests(operatorOf({}), { namespace }))).toContain(`namespace: '${namespace}'`);
  }
});

test.each([{ namespace: "Shop" }, { image: "a b" }, { image: "" }, { replicas: 0 }, { replicas: NaN }])(
  "%j is refused by its flag's name",
  (flags) => expect(() => deployment({}, flags)).toThrow(`--${Object.keys(flags)[0]}: must`),
);
