import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import { setTimeout } from "node:timers/promises";
import { Operator } from "crdkit";
import { Secret } from "crdkit/k8s";
import { expect, onTestFinished, test } from "vitest";
import { freePorts } from "../../src/testing/ports.js";
import { cluster, describeCluster } from "../support/cluster.js";
import { recordLogs } from "../support/logs.js";
import { install } from "./installed.js";
import { started, versionedKind } from "./support.js";

const { client } = cluster;
const host = "127.0.0.1";

/** Does what a Service does: each new connection goes to the next replica. */
async function balancer(port: number, replicas: number[]) {
  const open = new Set<Socket>();
  let connections = 0;
  const server = createServer({ allowHalfOpen: true }, (caller) => {
    const replica = connect(replicas[connections++ % replicas.length]!, host);
    open.add(caller.on("close", () => open.delete(caller) && replica.destroy()));
    caller
      .on("error", () => {})
      .pipe(replica.on("error", () => caller.destroy()))
      .pipe(caller);
  });
  await once(server.listen(port, host), "listening");
  onTestFinished(() => void server.close());
  /** Resolves once the API server has dropped its idle connections, so that its next call checks a certificate. */
  return () => Promise.all([...open].map((caller) => new Promise((done) => caller.end().on("close", done))));
}

async function setUp(group: string, coordination: "none" | "leader" = "none") {
  const name = `${group}.webhooks.test`;
  const kind = versionedKind(name);
  const namespace = await cluster.newNamespace();
  const [port, ...replicaPorts] = (await freePorts(3)) as [number, number, number];
  const handlers = [
    kind.Box.onMutate({ id: "stamp" }, () => ({ metadata: { labels: { stamped: "yes" } } })),
    ...kind.conversions,
  ];
  await cluster.installCrds(kind.crd);
  const kubeConfig = await install(
    new Operator({ name, handlers, coordination, webhooks: { port } }),
    namespace,
  );
  const secret = { name: `${group}-webhooks-test-webhooks`, namespace };
  return {
    options: { name, handlers, coordination, kubeConfig, webhooks: { port, host } },
    crd: kind.crd,
    port,
    replicaPorts,
    secret,
    currentCertificate: async () => (await client.get(Secret, secret))?.data?.["current.crt"],
    /** Takes a conversion each way and an admission. */
    write: (): Promise<any> =>
      client.create(kind.Alpha, { metadata: { name: "a", namespace }, spec: { width: 1 } }, { dryRun: true }),
  };
}

const converted = { metadata: { labels: { stamped: "yes" } }, spec: { width: 1 } };

describeCluster("self-managed certificates, under the generated RBAC", () => {
  test("two replicas share them, leader or not, and renew them twice with no failed request", async () => {
    const { options, crd, port, replicaPorts, secret, write } = await setUp("rotation", "leader");
    const clientConfig = { service: { ...secret, port } };
    const conversion = { strategy: "Webhook", webhook: { conversionReviewVersions: ["v1"], clientConfig } };
    await cluster.installCrds({ ...crd, spec: { ...crd.spec, conversion } });
    const hangUp = await balancer(port, replicaPorts);
    const replicas = await Promise.all(
      replicaPorts.map((port) =>
        started({ ...options, webhooks: { port, host, certificateLifetime: "60s" } }),
      ),
    );
    await expect.poll(() => write().catch(String)).toMatchObject(converted);

    const callAfresh = async () => {
      await hangUp();
      expect(await write()).toMatchObject(converted);
    };
    for (const renewals of [1, 2]) {
      await client.patch(Secret, secret, { stringData: { "renew-at": new Date().toISOString() } });
      while (replicas.some(({ logs }) => logs.about("has a new certificate").length < renewals)) {
        await callAfresh();
        await setTimeout(50); // Only to spare the CPU.
      }
      await callAfresh();
    }
    expect(replicas.flatMap(({ logs }) => logs.lines.filter(({ level }) => level === "error"))).toEqual([]);
  });

  test("a restart keeps the certificate, and a copy that runs in another namespace takes nothing over", async () => {
    const { options, replicaPorts, currentCertificate, write } = await setUp("restart");
    await (await started(options)).operator.stop();
    const first = await currentCertificate();
    await started(options);
    expect(await currentCertificate()).toBe(first);

    const stray = await started({
      ...options,
      kubeConfig: cluster.kubeConfig,
      webhooks: { port: replicaPorts[0], host },
    });
    expect(stray.logs.about("webhooks does not exist. Apply what")).toHaveLength(1);
    await expect.poll(() => write().catch(String)).toMatchObject(converted);
  });

  test("someone else's Secret of that name is left alone, and the start waits until it is gone", async () => {
    const { options, secret, write } = await setUp("foreign");
    const theirs = await client.create(Secret, { metadata: secret, stringData: { "tls.key": "theirs" } });
    const logs = recordLogs();
    const starting = started({ ...options, logger: logs.logger });
    await expect.poll(() => logs.about("was written by something else")).toHaveLength(1);
    expect(await client.get(Secret, secret)).toEqual(theirs);

    await client.delete(Secret, secret);
    await starting;
    await expect.poll(() => write().catch(String)).toMatchObject(converted);
  });
});
