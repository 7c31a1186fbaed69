import { spawn } from "node:child_process";
import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { Operator } from "crdkit";
import { beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { Authority } from "../../examples/certificate-signer/authority.js";
import { signerHandlers } from "../../examples/certificate-signer/handlers.js";
import { approval, requestFor } from "../../examples/certificate-signer/request.js";
import { CertificateRequest } from "../../generated/cert-manager.io/v1/CertificateRequest.js";
import { stage } from "../engine/stage.js";
import { planOf } from "../inspect/agreement.js";
import { cluster, describeCluster } from "../support/cluster.js";

const name = "shop.example.com";
const statusWrites = { resource: "certificaterequests/status" };
const ready = { type: "Ready", status: "True", reason: "Issued" };

async function signer(spec?: object) {
  const s = await stage(CertificateRequest);
  const authority = await Authority.generate();
  const sign = vi.spyOn(authority, "sign");
  const request = await requestFor(name, s.namespace);
  await s.create({ ...request.spec, ...spec }, { name });
  return {
    ...s,
    sign,
    handlers: signerHandlers(authority),
    status: () => s.status(name),
    patchStatus: (result: unknown) => s.patchStatus(result, name),
    condition: async (type: string) => (await s.status(name))?.conditions?.find((c) => c.type === type),
  };
}

describeCluster("the certificate signer", () => {
  // CERTIFICATE_REQUEST_CRD runs the same tests against cert-manager's own file.
  beforeAll(() =>
    cluster.installCrds(process.env.CERTIFICATE_REQUEST_CRD ?? "examples/certificate-signer/crd.yaml"),
  );

  test("waits for approval, then lands a certificate that verifies against the CA, in one write with no warning", async () => {
    const s = await signer({ duration: "1h0m0s" });
    await s.start(s.handlers);
    await s.settle();
    expect(await s.status()).toBeUndefined();
    await s.patchStatus(approval);
    await s.settle();

    const status = await s.status();
    const [ca, certificate] = [status.ca, status.certificate].map(
      (pem) => new X509Certificate(Buffer.from(pem, "base64")),
    );
    expect(certificate.checkIssued(ca) && certificate.verify(ca.publicKey)).toBe(true);
    expect(certificate.checkHost(name)).toBe(name);
    expect((Date.parse(certificate.validTo) - Date.parse(certificate.validFrom)) / 60_000).toBeCloseTo(60, 0);
    expect(await s.condition("Ready")).toMatchObject(ready);
    expect(s.writes()).toHaveLength(1);
    expect(s.proxy.requests.flatMap(({ warnings }) => warnings)).toEqual([]);
  });

  test("plan lists the handlers that would run, signs nothing, and is empty once they have run", async () => {
    const s = await signer();
    const options = { name: "test.example.com", handlers: s.handlers, namespaces: [s.namespace] };
    const planned = async () =>
      (await planOf(new Operator({ ...options, logger: s.logs.logger }))).changes.map(
        ({ action, handler }) => `${action} ${handler}`,
      );
    expect(await planned()).toEqual([]);
    await s.patchStatus(approval);
    expect(await planned()).toEqual(["run ca", "run certificate"]);
    expect(s.sign).not.toHaveBeenCalled();

    await s.start(s.handlers);
    await expect.poll(() => s.condition("Ready")).toMatchObject(ready);
    expect(await planned()).toEqual([]);
  });

  test("signs under exactly its generated RBAC, and is refused nothing", async () => {
    const s = await signer();
    const operator = new Operator({
      name: "test.example.com",
      handlers: s.handlers,
      namespaces: [s.namespace],
    });
    await s.patchStatus(approval);
    await s.start(s.handlers, { kubeConfig: await cluster.kubeConfigForOperator(operator, s.namespace) });
    await expect.poll(() => s.logs.about("succeeded")).toHaveLength(3);
    expect(await s.condition("Ready")).toMatchObject(ready);
    expect(s.logs.lines.filter(({ level }) => level === "warn" || level === "error")).toEqual([]);
  });

  test("other parties' conditions survive writes that race with ours", async () => {
    const s = await signer();
    await s.patchStatus(approval);
    const approved = await s.condition("Approved");
    let races = 0;
    const race = () =>
      s.patchStatus(CertificateRequest.status().setCondition({ type: `Audit${++races}`, status: "True" }));
    s.proxy.inject({ on: statusWrites, times: 2, before: async () => void (await race()) });
    await s.start(s.handlers);
    await s.settle();
    expect((await s.status()).conditions).toMatchObject([
      approved,
      { type: "Audit1" },
      { type: "Audit2" },
      ready,
    ]);
    expect(s.sign).toHaveBeenCalledOnce();
  });

  test.each([
    ["is denied", {}, approval.setCondition({ type: "Denied", status: "True" })],
    ["is another issuer's", { issuerRef: { name: "other" } }, approval],
    [
      "is already issued",
      {},
      approval.certificate("aXNzdWVk").setCondition({ type: "Ready", status: "True" }),
    ],
  ])("leaves alone a request that %s", async (_, spec, status) => {
    const s = await signer(spec);
    await s.patchStatus(status);
    await s.start(s.handlers);
    await s.settle();
    expect(s.sign).not.toHaveBeenCalled();
    expect(s.writes()).toEqual([]);
  });

  test("a bad CSR gives Ready=False and a failure time", async () => {
    const s = await signer({ request: btoa("not a CSR") });
    await s.patchStatus(approval);
    await s.start(s.handlers);
    await s.settle();
    const message = "spec.request is not a PEM-encoded CSR";
    expect(await s.condition("Ready")).toMatchObject({ status: "False", reason: "Failed", message });
    expect(Date.parse((await s.status()).failureTime)).toBeGreaterThan(0);
    expect((await s.status()).certificate).toBeUndefined();
  });

  test("raw PEM is refused before any request; its handler is not done, and its sibling lands", async () => {
    const s = await signer();
    const sibling = CertificateRequest.onCreate({ into: "certificate" }, () => Buffer.from("bytes"));
    await s.start([
      CertificateRequest.onCreate({ into: "ca" }, () => "-----BEGIN CERTIFICATE-----\n"),
      sibling,
    ]);
    await s.settle();
    expect(await s.status()).toEqual({ certificate: btoa("bytes") });
    expect(JSON.stringify(s.writes())).not.toContain("BEGIN");
    expect(s.logs.about('handler "ca"')).toMatchObject([
      { level: "error", error: expect.stringMatching(/^status\.ca \(format\): .*base64.*Uint8Array/) },
    ]);

    await s.restart([CertificateRequest.onCreate({ into: "ca" }, () => Buffer.from("fixed")), sibling]);
    await expect.poll(s.status).toMatchObject({ ca: btoa("fixed") });
  });

  test.each([
    ["a 500", { refuse: 500, message: "etcd is resting" }, "500 InternalError: etcd is resting"],
    ["a dropped connection", { drop: "request" }, "patch certificaterequests/status"],
  ] as const)("%s on the status write is retried without signing again", async (_, fault, reason) => {
    const s = await signer();
    await s.patchStatus(approval);
    s.proxy.inject({ on: statusWrites, times: 2, ...fault });
    const retry = s.proxy.inject({ on: statusWrites, hold: "request" });
    await s.start(s.handlers);
    await retry.hit;
    expect(s.logs.about("a write failed")[0].error).toContain(reason);
    expect(s.logs.about("succeeded")).toEqual([]);
    retry.release();
    await expect.poll(() => s.logs.about("succeeded")).toHaveLength(3);
    expect(await s.condition("Ready")).toMatchObject(ready);
    expect(s.sign).toHaveBeenCalledOnce();
  });

  test("a restart writes nothing and runs no finished handler", async () => {
    const s = await signer();
    await s.patchStatus(approval);
    await s.start(s.handlers);
    await s.settle();
    await s.restart(s.handlers);
    await s.settle();
    expect(s.writes()).toEqual([]);
    expect(s.sign).toHaveBeenCalledOnce();
    expect(s.logs.about("succeeded")).toHaveLength(3);
  });

  test("after kill -9 between two handlers only the unfinished one runs, and SIGTERM ends it cleanly", async () => {
    const s = await signer();
    await s.patchStatus(approval);
    const launch = (mode: string) => {
      const script = ["--import", "tsx", "test/examples/signer-process.ts"];
      const child = spawn(process.execPath, [...script, cluster.kubeConfig, s.namespace, mode]);
      onTestFinished(() => void child.kill("SIGKILL"));
      const output = { stdout: "", stderr: "" };
      for (const stream of ["stdout", "stderr"])
        child[stream].on("data", (chunk) => (output[stream] += chunk));
      return { child, output, closed: once(child, "close") };
    };

    const first = launch("hang");
    await expect.poll(s.status).toHaveProperty("ca");
    first.child.kill("SIGKILL");
    await first.closed;
    expect(first.output.stdout).toBe("ca\ncertificate\n");

    const second = launch("sign");
    await expect.poll(() => s.condition("Ready")).toMatchObject(ready);
    second.child.kill("SIGTERM");
    expect(await second.closed).toEqual([0, null]);
    expect(second.output.stdout).toBe("certificate\n");
    const lastLine = JSON.parse(second.output.stderr.trim().split("\n").at(-1)!);
    expect(lastLine).toMatchObject({ level: "info", msg: "signer.example.com has stopped" });
  });
});
