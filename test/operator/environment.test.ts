import { Operator } from "crdkit";
import { ConfigMap } from "crdkit/k8s";
import { afterEach, expect, test, vi } from "vitest";
import { manifests } from "../../cli/deploy/manifests.js";
import { inEnvironment } from "../../src/operator/environment.js";
import { rulesOf } from "../../src/operator/permissions/derive.js";

const make = () =>
  new Operator({
    name: "shop.example.com",
    namespaces: ["own"],
    coordination: "leader",
    kubeConfig: "/no-control-plane",
    handlers: [
      ConfigMap.onEvent({ id: "look" }, () => {}),
      ConfigMap.onMutate({ id: "fill" }, () => {}),
      ConfigMap.onValidate({ id: "check" }, () => {}),
    ],
  });
const pod = {
  CRDKIT_WEBHOOK_SERVICE: "blue-service",
  CRDKIT_WEBHOOK_SECRET: "blue-secret",
  CRDKIT_MUTATING_WEBHOOK_CONFIGURATION: "blue-mutating",
  CRDKIT_VALIDATING_WEBHOOK_CONFIGURATION: "blue-validating",
  CRDKIT_NAMESPACES: "a, b,a\n",
  CRDKIT_LEASE_NAME: "blue",
};
const rules = (env: Record<string, string>) => rulesOf(inEnvironment(make()["~definition"], env), "home");
const named = (env: Record<string, string>) =>
  Object.fromEntries(rules(env).flatMap(({ name, verbs }) => (name ? [[name, verbs]] : [])));

afterEach(() => void vi.unstubAllEnvs());

test("the rights that are reviewed at start follow the pod's names and namespaces", () => {
  expect(named(pod)).toEqual({
    "blue-service": ["get"],
    "blue-secret": ["create", "get", "patch"],
    "blue-mutating": ["get", "patch"],
    "blue-validating": ["get", "patch"],
  });
  const watched = rules(pod).filter(({ resource }) => resource === "configmaps");
  expect(watched.map(({ namespace }) => namespace)).toEqual(["a", "b"]);
});

test("a certificate folder turns self-managed certificates off", () => {
  const env = { ...pod, CRDKIT_WEBHOOK_CERT_DIR: "/tls" };
  expect(inEnvironment(make()["~definition"], env).webhooks?.certificate).toEqual({
    certFile: "/tls/tls.crt",
    keyFile: "/tls/tls.key",
  });
  expect(named(env)).toEqual({
    "blue-service": ["get"],
    "blue-mutating": ["get"],
    "blue-validating": ["get"],
  });
});

test("an empty variable counts as unset", () => {
  const definition = make()["~definition"];
  const empty = Object.fromEntries(
    [...Object.keys(pod), "CRDKIT_WEBHOOK_CERT_DIR"].map((name) => [name, ""]),
  );
  expect(inEnvironment(definition, empty)).toEqual(definition);
});

test("the printed manifests do not depend on the environment", () => {
  const plain = manifests(make());
  for (const [name, value] of Object.entries({ ...pod, CRDKIT_WEBHOOK_CERT_DIR: "/tls" }))
    vi.stubEnv(name, value);
  expect(manifests(make())).toEqual(plain);
});

test.each([
  ...Object.keys(pod).map((name) => [name, "Not/A name"]),
  ["CRDKIT_WEBHOOK_SERVICE", "with.dot"],
  ["CRDKIT_NAMESPACES", ","],
  ["CRDKIT_LEASE_NAME", "a".repeat(201)],
])("a bad %s stops the start (%#)", async (name, value) => {
  vi.stubEnv(name, value);
  await expect(make().start()).rejects.toThrow(new RegExp(`^${name}: ".*" (must be|is not)`));
});
