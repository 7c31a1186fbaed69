import { beforeAll, expect, test } from "vitest";
import { compileSnippets } from "../support/compile.js";

const prelude = `
import { Operator, type Context, type Stored } from "crdkit";
import { CertificateRequest as CR } from "../generated/cert-manager.io/v1/CertificateRequest.js";
import { Deployment } from "../generated/k8s/apps/v1/Deployment.js";
import { ConfigMap } from "../generated/k8s/core/v1/ConfigMap.js";
import { Namespace } from "../generated/k8s/core/v1/Namespace.js";
import { Secret } from "../generated/k8s/core/v1/Secret.js";
type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function typeOf<A>(value: A): { is<B>(...proof: Same<A, B> extends true ? [] : [actual: A]): void };
`;

const accepted = {
  "the three result forms, sync and async": `
    const ca = CR.onCreate({ into: "ca" }, () => new Uint8Array());
    const fields = CR.reconcile({ id: "x" }, async () => ({ ca: null, failureTime: new Date(), conditions: [{ type: "A", status: "True" }] }));
    const builder = CR.onCreate({ id: "x", after: [ca] }, () => CR.status().ca("").setCondition({ type: "A", status: "False" }));
    const mixed = CR.timer({ id: "x", every: "1m" }, async ({ attempt }) => (attempt > 2 ? undefined : attempt > 1 ? { ca: "" } : CR.status()));
    new Operator({ name: "a.example.com", handlers: [ca, fields, builder, mixed, Secret.onCreate({ id: "x" }, async () => {})] });`,
  "a handled object has its spec, name and uid": `
    CR.onCreate({ id: "x", done: (object) => object.spec.isCA === true, when: ({ object }) => object.spec.isCA }, ({ object }) => {
      typeOf(object.spec.request).is<string>();
      typeOf(object.metadata.name + object.metadata.uid).is<string>();
    });`,
  "a stored object has its time of creation": `
    CR.onDelete({ id: "x" }, ({ object }) => typeOf(object.metadata.creationTimestamp).is<string>());`,
  "a stored object has a namespace if its kind does": `
    CR.onDelete({ id: "x" }, ({ object }) => typeOf(object.metadata.namespace).is<string>());
    Namespace.onCreate({ id: "x", reads: [Secret] }, async ({ object, client, get }) => {
      typeOf(object.metadata.namespace).is<undefined>();
      typeOf((await client.list(Secret))[0]!.metadata.namespace).is<string>();
      await client.apply(Namespace, object);
    });
    const any = ({ metadata }: Stored) => typeOf(metadata.namespace).is<string | undefined>();`,
  "is narrows a list of stored objects, and an unknown value": `
    const first = (all: readonly Stored[]) => all.find(ConfigMap.is)?.data?.key;
    const only = (value: unknown) => ConfigMap.is(value) && value.data?.key;`,
  "old has the type of the field": `
    Deployment.onUpdate({ id: "x", field: "spec.replicas" }, ({ old }) => typeOf(old).is<number | undefined>());
    Deployment.onUpdate({ id: "x", field: "metadata.labels.app.kubernetes.io/name" }, ({ old }) => typeOf(old).is<string | undefined>());
    Deployment.onUpdate({ id: "x", field: ["spec.paused", "status"] }, ({ old }) => typeOf(old?.spec?.paused).is<boolean | undefined>());`,
  "declared kinds can be read and applied": `
    const byType = Secret.index({ id: "type", key: (secret) => secret.type });
    CR.reconcile(
      { id: "x", owns: [Deployment, ConfigMap], reads: [Secret.where({ labels: { a: true } })], when: ({ get }) => get(Secret, { name: "a" }) !== undefined },
      async ({ apply, children, get, lookup }) => {
        typeOf((await apply(new ConfigMap({ metadata: { name: "a" } }))).kind).is<"ConfigMap">();
        typeOf(children(Deployment)[0]?.status?.readyReplicas).is<number | undefined>();
        typeOf(get(ConfigMap, { name: "a" })?.immutable).is<boolean | undefined>();
        typeOf(lookup(byType, "Opaque")[0]?.type).is<string | undefined>();
      },
    );`,
  "a function of one's own can take the context": `
    const name = ({ object }: Context<CR>) => object.spec.request;
    const token = ({ get }: Context<CR, never, Secret>) => get(Secret, { name: "a" })?.data?.token;
    CR.reconcile({ into: "ca", owns: [ConfigMap], reads: [Secret, Deployment] }, (context) => token(context) ?? name(context));`,
  "external infers what was observed": `
    CR.external(
      { id: "x", observe: async ({ object }) => (object.spec.isCA ? { pem: "" } : undefined) },
      {
        create: async () => 1,
        upToDate: ({ observed, object }) => observed.pem === object.spec.request,
        update: ({ observed }) => typeOf(observed).is<{ pem: string }>(),
        delete: () => {},
        status: ({ observed }) => ({ ca: observed.pem }),
      },
    );`,
  "onError returns a status result whatever into says": `
    CR.onCreate({ into: "ca", onError: ({ error, final }) => (final ? { conditions: [{ type: "A", status: "False", message: error.message }] } : undefined) }, () => "");`,
};

const refused: Record<string, [source: string, error: string]> = {
  "an unknown into": [`CR.onCreate({ into: "cert" }, () => "")`, `'"cert"' is not assignable`],
  "an extra key": [
    `CR.onCreate({ id: "x" }, () => ({ ca: "", typo: 1 }))`,
    "status.typo is not in the schema",
  ],
  "an extra key, nested and async": [
    `CR.onCreate({ id: "x" }, async () => ({ conditions: [{ type: "A", status: "True", typo: 1 }] }))`,
    "status.conditions[].typo is not in the schema",
  ],
  "an extra key under into": [
    `CR.onCreate({ into: "conditions" }, async ({ attempt }) => [{ type: "A", status: "True", attempt }])`,
    "status.conditions[].attempt is not in the schema",
  ],
  "an extra key from onError": [
    `CR.onCreate({ into: "ca", onError: ({ final }) => ({ ca: "", final }) }, () => "")`,
    "status.final is not in the schema",
  ],
  "an extra key from an external status": [
    `CR.external({ id: "x", observe: () => 1 }, { create() {}, status: ({ observed }) => ({ ca: "", observed }) })`,
    "status.observed is not in the schema",
  ],
  "a wrong type": [`CR.onCreate({ into: "ca" }, () => 42)`, "'number' is not assignable"],
  "a bad enum value": [
    `CR.onCreate({ id: "x" }, () => ({ conditions: [{ type: "A", status: "Yes" }] }))`,
    `'"Yes"' is not assignable`,
  ],
  "observedGeneration in a CertificateRequest condition": [
    `CR.status().setCondition({ type: "Ready", status: "True", observedGeneration: 1 })`,
    "observedGeneration",
  ],
  "another kind's builder": [
    `CR.onCreate({ id: "x" }, () => Deployment.status())`,
    "DeploymentStatusBuilder",
  ],
  "a result for a kind without status": [
    `Secret.onCreate({ id: "x" }, () => ({ ready: true }))`,
    "is not assignable",
  ],
  "a builder for a kind without status": [`Secret.status()`, "'status' does not exist"],
  "neither id nor into": [`CR.onCreate({}, () => {})`, "'id' is missing"],
  "another handler type's option": [
    `CR.onCreate({ id: "x", every: "1m" }, () => {})`,
    "'every' does not exist",
  ],
  "an unknown field": [
    `CR.onUpdate({ id: "x", field: "spec.isCa" }, () => {})`,
    "spec.isCa is not in the schema",
  ],
  "an unknown field in a list": [
    `CR.reconcile({ id: "x", field: ["spec.isCA", "spec.nope"] }, () => {})`,
    "spec.nope is not in the schema",
  ],
  "reading an undeclared kind": [
    `CR.reconcile({ id: "x", reads: [ConfigMap] }, ({ get }) => void get(Secret, { name: "a" }))`,
    "Secret is not declared: add it to this handler's reads",
  ],
  "applying an undeclared kind": [
    `CR.reconcile({ id: "x", reads: [Secret] }, ({ apply }) => void apply(new Secret({ metadata: {} })))`,
    "Secret is not declared: add it to this handler's owns",
  ],
  "passing the context to a function that reads an undeclared kind": [
    `CR.reconcile({ id: "x" }, (context) => ((_: Context<CR, never, Secret>) => {})(context))`,
    "Secret",
  ],
  "counting on spec during deletion": [
    `CR.onDelete({ id: "x" }, ({ object }) => void object.spec.request)`,
    "'object.spec' is possibly 'undefined'",
  ],
  "changing the cached object": [
    `CR.reconcile({ id: "x" }, ({ object }) => { object.spec.isCA = true; })`,
    "read-only",
  ],
};

let errors: Record<string, string>;

beforeAll(() => {
  const sources = Object.entries(refused).map(([name, [source]]) => [name, source]);
  errors = compileSnippets(prelude, { ...accepted, ...Object.fromEntries(sources) });
});

test.each(Object.keys(accepted))("compiles: %s", (name) => {
  expect(errors[name]).toBe("");
});

test.each(Object.keys(refused))("does not compile: %s", (name) => {
  expect(errors[name]).toContain(refused[name][1]);
});
