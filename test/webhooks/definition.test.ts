import { Operator } from "crdkit";
import { Deployment, Pod } from "crdkit/k8s";
import { expect, test } from "vitest";
import { ConfigMap, rules } from "../deploy/support.js";
import { versionedKind } from "./support.js";

const { Alpha, Box, conversions } = versionedKind("example.com");
const nothing = () => {};
const check = Box.onValidate({ id: "check" }, nothing);
const operator = (handlers: any[], webhooks = {}) =>
  new Operator({ name: "a.example.com", handlers, webhooks });

test.each([
  ['Box.onValidate "My Check": `id` must be', () => Box.onValidate({ id: "My Check" }, nothing)],
  ["must list some of CREATE, UPDATE.", () => Box.onMutate({ id: "a", operations: ["DELETE"] }, nothing)],
  ["from 1s to 30s", () => Box.onValidate({ id: "a", timeout: "1m" }, nothing)],
  ["is not a label value", () => Box.onValidate({ id: "a", labels: { a: "b c" } }, nothing)],
  [
    "that update a Box: it has none. If its CRD",
    () => Box.onValidate({ id: "a", subresources: ["scale"] }, nothing),
  ],
  [
    "that update a Pod: status, ephemeralcontainers, resize.",
    () => Pod.onValidate({ id: "a", subresources: ["exec"] }, nothing),
  ],
  ["`subresources` may list", () => Pod.onValidate({ id: "a", subresources: "status" as any }, nothing)],
  [
    "needs UPDATE in `operations`",
    () => Pod.onValidate({ id: "a", operations: ["CREATE"], subresources: ["status"] }, nothing),
  ],
  ["must be a function", () => Box.onValidate({ id: "a" })],
  ["another version of boxes.example.com", () => Box.onConvert({ to: Box }, nothing)],
  [
    "another version of boxes.example.com",
    () => Box.onConvert({ to: versionedKind("other.com").Alpha }, nothing),
  ],
  ["converts its built-in kinds itself", () => ConfigMap.onConvert({ to: Box }, nothing)],
  ["another handler has the same id", () => operator([check, Alpha.onValidate({ id: "check" }, nothing)])],
  [
    "boxes.example.com cannot be converted from v1beta1 to v1alpha1.",
    () => operator(conversions.slice(0, 1)),
  ],
  [
    "not in the operator's handlers",
    () => operator([check, Box.reconcile({ id: "a", after: [check] }, nothing)]),
  ],
  ["webhooks.port", () => operator([check], { port: 0 })],
  ["needs both", () => operator([check], { certificate: { certFile: "a" } })],
  ["webhooks.certificateLifetime", () => operator([check], { certificateLifetime: 90 })],
])("a mistake is refused where it is made: %s", (message, make) => {
  expect(make).toThrow(message);
});

const toCheckWiring = [
  "get validatingwebhookconfigurations (admissionregistration.k8s.io) named deploy.example.com cluster-wide",
  "get services named deploy-example-com-webhooks in namespace home",
];

test("self-managed certificates may write only named objects, and files need only the right to read", () => {
  expect(rules({ handlers: [check, ...conversions] })).toEqual([
    "get, patch validatingwebhookconfigurations (admissionregistration.k8s.io) named deploy.example.com cluster-wide",
    "get, patch customresourcedefinitions (apiextensions.k8s.io) named boxes.example.com cluster-wide",
    "create, get, patch secrets named deploy-example-com-webhooks in namespace home",
    "get services named deploy-example-com-webhooks in namespace home",
  ]);
  expect(rules({ handlers: [check], webhooks: { certificate: { certFile: "a", keyFile: "b" } } })).toEqual(
    toCheckWiring,
  );
});

test("only guarding /scale takes the right to read the object", () => {
  const webhooks = { certificate: { certFile: "a", keyFile: "b" } };
  const rulesFor = (subresources: string[]) =>
    rules({
      handlers: [Deployment.onValidate({ id: "a", subresources }, nothing)],
      namespaces: ["shop"],
      webhooks,
    });
  expect(rulesFor(["status"])).toEqual(toCheckWiring);
  expect(rulesFor(["scale"])).toEqual([...toCheckWiring, "get deployments (apps) in namespace shop"]);
});
