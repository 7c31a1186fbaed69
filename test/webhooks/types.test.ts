import { expect, test } from "vitest";
import { compileSnippets } from "../support/compile.js";

const prelude = `
  import { Operator, type AdmissionContext } from "crdkit";
  import { Pod } from "crdkit/k8s";
  import { IamRole } from "../generated/iam.example.com/v1/IamRole.js";
  import { WebApp } from "../generated/web.example.com/v1/WebApp.js";
  import { WebApp as Old } from "../generated/web.example.com/v1alpha1/WebApp.js";
  const id = "a";`;

const accepted = {
  "an operator with only webhooks": `new Operator({ name: "a", handlers: [WebApp.onValidate({ id }, () => {})] })`,
  "a typed object and old object": `WebApp.onValidate({ id }, ({ object, old, deny }) => {
    if (old && object.spec.replicas < old.spec.replicas) deny("spec.replicas", old.metadata.uid); })`,
  "a path into a list": `Pod.onValidate({ id }, ({ object, deny }) =>
    object.spec?.containers.forEach((_, i) => deny(\`spec.containers[\${i}].image\`, "no")))`,
  "a handler written apart": `const f = ({ deny }: AdmissionContext<Pod>) => deny("no"); Pod.onValidate({ id }, f)`,
  "a partial mutation": `WebApp.onMutate({ id }, async () => ({ spec: { container: { envFromSecret: null } } }))`,
  "a mutation that may return nothing": `WebApp.onMutate({ id }, ({ old }) => {
    if (!old) return { metadata: { labels: { a: "b" } } }; })`,
  "a whole Pod": `Pod.onMutate({ id }, ({ object }) => ({ ...object, metadata: { ...object.metadata, labels: {} } }))`,
  "a sidecar": `Pod.onMutate({ id }, ({ object }) =>
    ({ spec: { containers: [...(object.spec?.containers ?? []), { name: "a", image: "b" }] } }))`,
  "a conversion that copies optional fields": `Old.onConvert({ to: WebApp }, ({ object: { spec, status } }) =>
    ({ metadata: { annotations: { a: null } }, spec: { container: { image: "a", envFromSecret: spec.secretName } }, status }))`,
};

const refused: Record<string, [code: string, error: string]> = {
  "a path that is not in the schema": [
    `WebApp.onValidate({ id }, ({ deny }) => deny("spec.replica", "no"))`,
    "spec.replica is not in the schema",
  ],
  "a validator that returns a verdict": [
    `WebApp.onValidate({ id }, () => false)`,
    "'boolean' is not assignable",
  ],
  "an old object taken for granted": [
    `WebApp.onValidate({ id }, ({ old }) => void old.spec)`,
    "possibly 'undefined'",
  ],
  "a mutation of a deletion": [`WebApp.onMutate({ id, operations: ["DELETE"] }, () => {})`, '"DELETE"'],
  "a mutation with a wrong type": [
    `WebApp.onMutate({ id }, () => ({ spec: { replicas: "2" } }))`,
    "'string' is not assignable to type 'number'",
  ],
  "a mutation with a typo": [
    `WebApp.onMutate({ id }, async () => ({ spec: { replicas: 2, typo: 1 } }))`,
    "WebApp.spec.typo is not in the schema",
  ],
  "a conversion to another kind": [
    `WebApp.onConvert({ to: IamRole }, () => ({ spec: undefined, status: undefined }))`,
    "to must be another version of WebApp",
  ],
  "a conversion that forgets the status": [
    `WebApp.onConvert({ to: Old }, () => ({ spec: { image: "a" } }))`,
    "'status' is missing",
  ],
  "a conversion that lacks a required field": [
    `WebApp.onConvert({ to: Old }, () => ({ spec: {}, status: undefined }))`,
    "'image' is missing",
  ],
  "a conversion that keeps a field of the other version": [
    `WebApp.onConvert({ to: Old }, ({ object: { spec, status } }) => ({ spec: { ...spec, image: "a" }, status }))`,
    "WebApp.spec.container is not in the schema",
  ],
};

const errors: Record<string, string> = compileSnippets(prelude, {
  ...accepted,
  ...Object.fromEntries(Object.entries(refused).map(([name, [code]]) => [name, code])),
});

test.each(Object.keys(accepted))("%s compiles", (name) => expect(errors[name]).toBe(""));

test.each(Object.keys(refused))("%s does not compile", (name) =>
  expect(errors[name]).toContain(refused[name]![1]),
);
