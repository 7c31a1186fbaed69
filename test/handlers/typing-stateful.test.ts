import { beforeAll, expect, test } from "vitest";
import { compileSnippets } from "../support/compile.js";

const prelude = `
import { Operator, readiness, type Client, type Context, type Kind, type OnDemand, type RunContext } from "crdkit";
import { runHandlers, type ClientStubs } from "crdkit/testing";
import { vi } from "vitest";
import { CertificateRequest as CR } from "../generated/cert-manager.io/v1/CertificateRequest.js";
import { Deployment } from "../generated/k8s/apps/v1/Deployment.js";
import { ConfigMap } from "../generated/k8s/core/v1/ConfigMap.js";
import { PersistentVolumeClaim as Claim } from "../generated/k8s/core/v1/PersistentVolumeClaim.js";
import { Secret } from "../generated/k8s/core/v1/Secret.js";
type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function typeOf<A>(value: A): { is<B>(...proof: Same<A, B> extends true ? [] : [actual: A]): void };
declare const web: Deployment, map: ConfigMap, request: CR, real: Client, flag: boolean;
const id = "x", ref = { name: "a" };
`;

const accepted = {
  "a kind that is a type parameter can still be read": `
    export const watch = <K extends Kind>(kind: K) =>
      CR.reconcile({ id, reads: [kind], when: ({ get }) => !get(kind, ref) }, ({ get }) => void get(kind, ref));`,
  "load gives the whole object, and reads of other kinds stay whole beside one on demand": `
    const helper = async ({ load }: RunContext<CR, never, OnDemand<Secret>>) => (await load(Secret, ref))?.data;
    const shared = Secret.where({ namespaces: ["a"] }).onDemand().where({ labels: {} }).optional();
    CR.reconcile({ id, reads: [shared, ConfigMap], owns: [Deployment.onDemand()], recreate: [Deployment] }, async (context) => {
      const { get, list, children, load, apply, waitUntilReady } = context;
      void [await helper(context), get(Secret, ref)?.metadata.uid, list(Secret)[0]?.kind, children(Deployment).length];
      void [get(ConfigMap, ref)?.data, (await load(ConfigMap, ref))?.data, (await load(shared, ref))?.data];
      waitUntilReady(await apply(web));
    });`,
  "waitFor narrows": `
    CR.reconcile({ id, reads: [Secret] }, ({ get, waitFor, object }) => {
      typeOf(waitFor(get(Secret, ref), "it").kind).is<"Secret">();
      typeOf(waitFor(flag, "it")).is<true>();
      typeOf(waitFor(flag && object.spec.request, "it")).is<string>();
      typeOf(waitFor(0 as number | null, "it", { recheck: "1m" })).is<number>();
    });`,
  "waitFor takes any, unknown and a type parameter": `
    const need = <T extends { name: string }>({ waitFor }: RunContext, value: T | undefined) => waitFor(value, "it").name;
    const text = <T extends string>({ waitFor }: RunContext, value: T | undefined): T => waitFor(value, "it");
    CR.reconcile({ id }, ({ waitFor }) => void [waitFor(JSON.parse(""), "it").a, waitFor(1 as unknown, "it")]);`,
  "waitFor stores fields or a builder": `
    CR.onCreate({ into: "ca" }, ({ waitFor }) => {
      waitFor(flag, "it", { status: { conditions: [{ type: "A", status: "False" }], failureTime: new Date(), ca: null } });
      waitFor(flag, "it", { status: { certificate: new Uint8Array() } });
      waitFor(flag, "it", { status: CR.status().ca("") });
      return "";
    });`,
  "waitUntilReady takes children, reads and lists": `
    CR.reconcile({ id, owns: [Deployment], reads: [Claim] }, async ({ apply, children, get, list, waitFor, waitUntilReady }) => {
      waitUntilReady(await apply(web), waitFor(get(Claim, ref), "it"));
      waitUntilReady(...children(Deployment), ...list(Claim, { labels: { a: true }, namespace: "*" }));
      waitUntilReady(...(await Promise.all([web].map((one) => apply(one, { keep: true })))));
      typeOf(readiness(web).state).is<"ready" | "progressing" | "failed">();
    });`,
  "delete handlers, timers and external actions can wait": `
    CR.onDelete({ id }, ({ waitFor }) => void waitFor(flag, "it"));
    CR.timer({ id, every: "1m" }, ({ waitFor }) => void waitFor(flag, "it"));
    CR.external({ id, observe: ({ waitFor }) => waitFor(flag, "it") }, { create: ({ waitFor }) => waitFor(flag, "it") });`,
  "children have options, and may be elsewhere or recreated": `
    CR.reconcile({ id, owns: [Deployment], ownsElsewhere: [ConfigMap], recreate: [Deployment, ConfigMap], prune: "always", concurrency: 2 }, async ({ apply, children }) => {
      typeOf((await apply(map, { once: true, keep: flag, adopt: false })).kind).is<"ConfigMap">();
      typeOf(children(ConfigMap)[0]?.immutable).is<boolean | undefined>();
    });`,
  "cron gives scheduledTime": `
    CR.timer({ id, cron: "0 2 * * *", timeZone: "UTC", prune: false }, ({ scheduledTime }) => typeOf(scheduledTime).is<Date>());
    CR.timer({ id, cron: String(1) }, ({ scheduledTime }) => typeOf(scheduledTime).is<Date>());`,
  reportReady: `
    const first = CR.reconcile({ id }, () => {});
    new Operator({ name: "a.example.com", handlers: [first, CR.reportReady(), CR.reportReady({ type: "Synced", of: [first] })] });`,
  "changed and retain": `
    CR.external({ id, reads: [Secret], observe: () => 1 }, {
      create() {}, update() {}, delete() {},
      upToDate: ({ changed }) => (typeOf(changed).is<boolean>(), !changed),
      retain: async ({ object, get }) => object.spec.isCA && !get(Secret, ref),
    });`,
  "an optional kind goes wherever the class does": `
    const Maybe = Deployment.optional();
    Maybe.index({ id, key: ({ spec }) => spec.template.metadata?.name });
    Maybe.where({ labels: { a: true } }).optional().reconcile({ id }, ({ object }) => typeOf(object.kind).is<"Deployment">());
    CR.optional().reportReady();
    CR.reconcile({ id, owns: [Maybe], recreate: [Maybe], ownsElsewhere: [ConfigMap.optional()], reads: [Secret.optional()], when: ({ installed, list }) => installed(Secret) && list(Secret).length > 0 },
      async ({ apply, client, get, installed, trigger }) => {
        if (installed(Deployment) && installed(Maybe)) await apply(new Maybe({ metadata: ref }));
        typeOf(get(Maybe, ref)?.kind).is<"Deployment" | undefined>();
        trigger(Maybe, ref);
        await client.list(Maybe);
      });`,
  "helpers typed Context or RunContext take a handler's context": `
    const old = (_: Context<CR, ConfigMap, Secret>) => {};
    const rich = (_: RunContext<CR, ConfigMap, Secret>) => {};
    const less = (_: RunContext<CR>) => {};
    const anyKind = (_: RunContext) => {};
    const nested = (c: RunContext<CR, ConfigMap, Secret>) => [old(c), less(c), c.waitFor(flag, "it", { status: { ca: "" } })];
    const options = { id, owns: [ConfigMap, Deployment], reads: [Secret, Claim] };
    CR.reconcile(options, (c) => void [old(c), rich(c), less(c), anyKind(c)]);
    CR.onUpdate(options, (c) => void [old(c), rich(c), less(c)]);
    CR.timer({ ...options, cron: "0 2 * * *" }, (c) => void [old(c), rich(c)]);
    CR.reconcile({ id, ownsElsewhere: [ConfigMap], reads: [Secret] }, rich);
    CR.daemon(options, old);
    CR.reconcile({ ...options, onError: (c) => old(c) }, old);
    CR.external({ ...options, observe: rich }, { create: rich, delete: old });`,
  "stubs of the client need no casts": `
    const secret = new Secret({ metadata: ref });
    const client: ClientStubs = { get: async (kind, { name }) => (kind.kind === name ? secret : undefined), delete: async () => true };
    await runHandlers([], request, { client });
    await runHandlers([], request, { client: { get: async () => secret, list: async () => [secret, map], request: async ({ path }) => ({ path }) } });
    await runHandlers([], request, { client: { create: async (object) => object, apply: async (object: Secret) => object, patch: async () => {} } });
    await runHandlers([], request, { client: { get: vi.fn(), list: vi.fn(async () => [secret]), patchStatus: vi.fn().mockResolvedValue(request) } });`,
  "the client's own types still serve as stubs": `
    declare const partial: Partial<Client>;
    await runHandlers([], request, { client: real });
    await runHandlers([], request, { client: partial });
    await runHandlers([], request, { client: { get: vi.fn<Client["get"]>() as Client["get"], create: async () => map as never, list: (kind, options) => real.list(kind, options) } });
    await runHandlers([], request, { client: { patch: (kind, at, change) => real.patch(kind, at, change), watch: (kind) => real.watch(kind) } });`,
};

const inReconcile = (body: string) =>
  `CR.reconcile({ id, owns: [Deployment] }, async ({ apply, client, get, installed, list, waitFor, waitUntilReady }) => { ${body}; })`;
const awaitIt = "this is a promise, which is never missing: await it first";
const undeclared = "Secret is not declared: add it to this handler's reads";

const refused: Record<string, [source: string, message: string]> = {
  "a promise in waitFor": [inReconcile(`waitFor(client.get(Secret, ref), "it")`), awaitIt],
  "what may be a promise in waitFor": [inReconcile(`waitFor(flag && apply(web), "it")`), awaitIt],
  "a promise in waitUntilReady": [inReconcile(`waitUntilReady(apply(web))`), awaitIt],
  "what may be missing in waitUntilReady": [
    inReconcile(`waitUntilReady(get(Deployment, ref))`),
    "this may be missing: pass it through waitFor first",
  ],
  "a list in waitUntilReady": [inReconcile(`waitUntilReady(list(Deployment))`), "this is a list: spread it"],
  "an undeclared kind in waitUntilReady": [inReconcile(`waitUntilReady(new Secret({}))`), undeclared],
  "an undeclared kind in list": [inReconcile(`list(Secret)`), undeclared],
  "an undeclared kind in installed": [inReconcile(`installed(Secret.optional())`), undeclared],
  "an undeclared child with options": [
    inReconcile(`await apply(map, { once: true })`),
    "ConfigMap is not declared: add it to this handler's owns",
  ],
  "an unknown status field in waitFor": [
    inReconcile(`waitFor(flag, "it", { status: { phase: "a" } })`),
    "'phase' does not exist",
  ],
  "a wrong status value in waitFor": [
    inReconcile(`waitFor(flag, "it", { status: { ca: 1 } })`),
    "Type 'number' is not assignable",
  ],
  "waiting in onEvent": [
    `CR.onEvent({ id }, ({ waitFor }) => void waitFor(flag, "it"))`,
    "onEvent cannot wait",
  ],

  "waiting in a daemon": [
    `CR.daemon({ id, owns: [Deployment] }, ({ waitUntilReady }) => waitUntilReady(web))`,
    "a daemon cannot wait",
  ],
  "waiting in onError": [
    `CR.reconcile({ id, onError: ({ waitFor }) => void waitFor(flag, "it") }, () => {})`,
    "onError cannot wait",
  ],
  "a daemon's context for a helper that may wait": [
    `CR.daemon({ id }, (c) => ((_: RunContext<CR>) => {})(c))`,
    "a daemon cannot wait",
  ],
  "a context for a helper that needs more kinds": [
    `CR.reconcile({ id }, (c) => ((_: RunContext<CR, never, Secret>) => {})(c))`,
    "Secret",
  ],
  "recreating a claim": [
    `CR.reconcile({ id, owns: [Claim], recreate: [Claim] }, () => {})`,
    "a PersistentVolumeClaim is never recreated",
  ],
  "recreating what is not owned": [
    `CR.reconcile({ id, owns: [Deployment], recreate: [Deployment, Secret] }, () => {})`,
    "Secret is not declared: add it to this handler's owns",
  ],
  "recreating in a daemon": [
    `CR.daemon({ id, owns: [Secret], recreate: [Secret] }, () => {})`,
    "cannot wait for a child to go",
  ],
  "children elsewhere in onEvent": [
    `CR.onEvent({ id, ownsElsewhere: [Secret] }, () => {})`,
    "onEvent may run before the finalizer is on",
  ],
  "cron with every": [
    `CR.timer({ id, cron: "0 2 * * *", every: "1h" }, () => {})`,
    "a timer has `every` or `cron`, and not both",
  ],
  "cron with initialDelay": [
    `CR.timer({ id, cron: "0 2 * * *", initialDelay: "1h" }, () => {})`,
    "cannot have `initialDelay`",
  ],
  "cron with prune": [
    `CR.timer({ id, cron: "0 2 * * *", owns: [Secret], prune: true }, () => {})`,
    "`prune` would delete what the earlier runs made",
  ],
  "a time zone without cron": [
    `CR.timer({ id, every: "1h", timeZone: "UTC" }, () => {})`,
    "`timeZone` goes with `cron`",
  ],
  "a timer with no time": [`CR.timer({ id }, () => {})`, "Property 'every' is missing"],
  "cron on reconcile": [`CR.reconcile({ id, cron: "0 2 * * *" }, () => {})`, "'cron' does not exist"],
  "the data of a kind on demand from get": [
    `CR.reconcile({ id, reads: [Secret.onDemand()] }, ({ get }) => void get(Secret, ref)?.data)`,
    "'data' does not exist",
  ],
  "the data of a kind on demand from list, in a filter": [
    `CR.reconcile({ id, reads: [Secret.onDemand()], when: ({ list }) => !list(Secret)[0]?.data }, () => {})`,
    "'data' does not exist",
  ],
  "the data of a kind on demand from children": [
    `CR.onDelete({ id, owns: [Secret.onDemand()] }, ({ children }) => void children(Secret)[0]?.data)`,
    "'data' does not exist",
  ],
  "a kind on demand where a function needs it whole": [
    `declare function whole(context: Context<CR, never, Secret>): void;
     CR.reconcile({ id, reads: [Secret.onDemand()] }, (context) => whole(context))`,
    "~declared",
  ],
  "load of a kind that is not declared": [
    `CR.reconcile({ id }, ({ load }) => void load(Secret, ref))`,
    "Secret is not declared",
  ],
  "scheduledTime without cron": [
    `CR.timer({ id, every: "1h" }, ({ scheduledTime }) => {})`,
    "'scheduledTime' does not exist",
  ],
  "reportReady without conditions": [
    `ConfigMap.reportReady()`,
    "reportReady needs status.conditions in the schema",
  ],
  "reportReady with options but no conditions": [
    `ConfigMap.reportReady({ type: "A" })`,
    "reportReady needs status.conditions in the schema",
  ],
  "changed outside upToDate": [
    `CR.external({ id, observe: () => 1 }, { create: ({ changed }) => {} })`,
    "'changed' does not exist",
  ],
  "a retain that is no test": [
    `CR.external({ id, observe: () => 1 }, { create() {}, delete() {}, retain: () => "yes" })`,
    "is not assignable to type 'Awaitable<boolean | undefined>'",
  ],
  "a stub that answers with no object": [
    `runHandlers([], request, { client: { get: async () => "text" } })`,
    "KubernetesObject",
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
