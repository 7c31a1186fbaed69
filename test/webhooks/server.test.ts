import { renameSync } from "node:fs";
import { Secret } from "crdkit/k8s";
import { describe, expect, test } from "vitest";
import { loopbackCertificate, type KeyPair } from "../../src/base/certificate.js";
import { writeKubeConfig } from "../../src/testing/kubeconfig-file.js";
import { freePorts } from "../../src/testing/ports.js";
import { folder } from "../read/support.js";
import { gate } from "../support/gate.js";
import { send, started, versionedKind } from "./support.js";

const { Alpha, Beta, conversions } = versionedKind("server.test");
const path = "/validate/check.secrets.core";
const object = { apiVersion: "v1", kind: "Secret", metadata: { name: "a" }, data: { password: "hunter22" } };
const review = (request?: object) => ({
  apiVersion: "admission.k8s.io/v1",
  kind: "AdmissionReview",
  request: { uid: "1", operation: "CREATE", object, ...request },
});

/** An operator with only webhooks, and its certificate in files. Nothing listens at its API server's address. */
async function serving(handlers: any[] = [Secret.onValidate({ id: "check" }, () => {})], more?: object) {
  const files = folder();
  const [port, unused, monitoring] = (await freePorts(3)) as [number, number, number];
  const access = {
    cluster: { server: `https://127.0.0.1:${unused}` },
    user: { token: "none" },
    namespace: "default",
  };
  const kubeConfig = await writeKubeConfig(files.write("kubeconfig", ""), access);
  const pair = loopbackCertificate("first");
  const certificate = {
    certFile: files.write("tls.crt", pair.cert),
    keyFile: files.write("tls.key", pair.key),
  };
  const webhooks = { port, host: "127.0.0.1", certificate, ...more };
  const options = { name: "server.test", handlers, kubeConfig, webhooks };
  const replace = (part: keyof KeyPair, { [part]: text }: KeyPair) =>
    renameSync(files.write("new", text), certificate[`${part}File`]);
  const post = (path: string, body: unknown, method?: string) => send(port, pair.cert, path, body, method);
  return { ...(await started(options)), options, port, monitoring, post, replace };
}

describe("the webhook server", () => {
  test("answers each malformed review with a Status, quotes none of it, and carries on", async () => {
    const { post, logs } = await serving();
    const replies = [
      await post("/validate/other", review()),
      await post(path, "", "GET"),
      await post(path, '{"password": hunter22}'),
      await post(path, "null"),
      await post(path, { ...review(), apiVersion: "admission.k8s.io/v1beta1" }),
      await post(path, review({ uid: 1 })),
      await post(path, review({ operation: "CONNECT" })),
      await post(path, review({ operation: "UPDATE", oldObject: null })),
      await post(path, review({ object: { ...object, kind: "Pod" } })),
      await post(path, review({ object: { ...object, metadata: null } })),
      await post(path, review({ padding: "x".repeat(8 * 2 ** 20) })),
    ];
    expect(replies.map(({ code }) => code)).toEqual([404, 405, ...Array(8).fill(400), 413]);
    for (const { code, body } of replies) expect(body).toMatchObject({ kind: "Status", code });
    expect(JSON.stringify([replies, logs.lines])).not.toContain("hunter22");
    expect((await post(`${path}?timeout=10s`, review())).body.response).toMatchObject({
      uid: "1",
      allowed: true,
    });
  });

  test("keeps a warning on one line, and a denial even if the handler then throws", async () => {
    const { post } = await serving([
      Secret.onValidate({ id: "check", failurePolicy: "Ignore" }, ({ warn, deny }) => {
        warn("two\r\nlines");
        deny("no");
        throw new Error("late");
      }),
    ]);
    expect((await post(path, review())).body.response).toMatchObject({
      allowed: false,
      warnings: ["two lines"],
    });
  });

  test("lets bookkeeping pass even where the configuration has no condition for it", async () => {
    const { post } = await serving([Secret.onValidate({ id: "check" }, ({ deny }) => deny("no"))]);
    const oldObject = { ...object, metadata: { name: "a", finalizers: ["server.test/finalizer"] } };
    expect((await post(path, review({ operation: "UPDATE", oldObject }))).body.response.allowed).toBe(true);
  });

  test("finishes a review that is under way when the operator stops", async () => {
    const [entered, leave] = [gate(), gate()];
    const { post, operator } = await serving([
      Secret.onValidate({ id: "check" }, () => (entered.open(), leave.opened)),
    ]);
    const reply = post(path, review());
    await entered.opened;
    const stopped = operator.stop();
    await expect.poll(() => post("/", "").catch(String)).toContain("ECONNREFUSED");
    leave.open();
    expect((await reply).body.response.allowed).toBe(true);
    await stopped;
  });

  test("follows its certificate files, and keeps the old pair while only one has changed", async () => {
    const { post, port, replace, logs } = await serving();
    const second = loopbackCertificate("second");
    replace("cert", second);
    await expect.poll(() => logs.about("not a PEM certificate and its key")).toHaveLength(1);
    expect((await post(path, review())).code).toBe(200);
    replace("key", second);
    await expect
      .poll(() => send(port, second.cert, path, review()).catch(String))
      .toMatchObject({ code: 200 });
  });

  test("does not start without its files or its port, and says why", async () => {
    const certificate = { certFile: "/no/tls.crt", keyFile: "/no/tls.key" };
    await expect(serving(undefined, { certificate })).rejects.toThrow(
      "Cannot serve webhooks with /no/tls.crt",
    );
    await expect(started((await serving()).options)).rejects.toThrow(/EADDRINUSE.*webhooks\.port/);
  });

  test("makes the replica ready while its caches are still empty", async () => {
    const { operator, options, monitoring: port } = await serving();
    await operator.stop();
    const handlers = [...options.handlers, Secret.reconcile({ id: "never" }, () => {})];
    void started({ ...options, handlers, monitoring: { port, host: "127.0.0.1" } });
    const check = (path: string) => fetch(`http://127.0.0.1:${port}${path}`).then(({ ok }) => ok, String);
    await expect.poll(() => Promise.all(["/healthz", "/readyz"].map(check))).toEqual([false, true]);
  });
});

describe("a conversion", () => {
  const box = (version: string, fields?: object) => ({
    apiVersion: `server.test/${version}`,
    kind: "Box",
    metadata: { name: "a", annotations: { kept: "1", dropped: "2" } },
    ...fields,
  });
  async function convert(handlers: unknown[], object: object, to: string) {
    const request = { uid: "1", desiredAPIVersion: `server.test/${to}`, objects: [object] };
    const { post } = await serving(handlers);
    return (
      await post("/convert", { apiVersion: "apiextensions.k8s.io/v1", kind: "ConversionReview", request })
    ).body.response;
  }
  const replacingFirst = (run: () => unknown) => [
    Alpha.onConvert({ to: Beta }, run),
    ...conversions.slice(1),
  ];

  test("can reach into the required parts of a fragment", async () => {
    expect((await convert(conversions, box("v1"), "v1alpha1")).convertedObjects).toEqual([
      box("v1alpha1", { spec: {} }),
    ]);
  });

  test("merges annotations, and can change no other metadata", async () => {
    const metadata = { name: "b", annotations: { dropped: null, added: "3" } };
    const { convertedObjects } = await convert(
      replacingFirst(() => ({ metadata })),
      box("v1alpha1"),
      "v1beta1",
    );
    expect(convertedObjects[0].metadata).toEqual({ name: "a", annotations: { kept: "1", added: "3" } });
  });

  test.each([
    [
      "throws",
      () => Promise.reject(new Error("oops")),
      "v1",
      'Box.onConvert "v1alpha1-to-v1beta1" failed for a: oops',
    ],
    ["returns nothing", () => {}, "v1", "it must return the fields of the converted object"],
    [
      "has no route",
      () => ({}),
      "v2",
      "no onConvert handlers lead a Box from server.test/v1alpha1 to server.test/v2",
    ],
  ])("fails with a reason if it %s", async (_, run, to, message) => {
    expect((await convert(replacingFirst(run), box("v1alpha1"), to)).result).toEqual({
      status: "Failure",
      message: expect.stringContaining(message),
    });
  });
});
