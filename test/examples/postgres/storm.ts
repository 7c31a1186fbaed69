import { readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Namespace, Secret } from "crdkit/k8s";
import { startFaultProxy } from "crdkit/testing";
import { passwordIn } from "../../../examples/postgres/secrets.js";
import { PostgresCluster } from "../../../generated/postgres.example.com/v1/PostgresCluster.js";
import { PostgresDatabase } from "../../../generated/postgres.example.com/v1/PostgresDatabase.js";
import { startTethered, tetheredDirectory } from "../../../src/testing/tether.js";
import { waitUntil } from "../../../src/testing/wait.js";
import { Random } from "../../conformance/random.js";
import { consentTo, migration, type Stage } from "./stage.js";

const program = fileURLToPath(new URL("operator-process.ts", import.meta.url));
const watched = [
  "secrets",
  "persistentvolumeclaims",
  "statefulsets",
  "jobs",
  "postgresclusters",
  "postgresdatabases",
];

export interface StormOptions {
  readonly seed: string;
  readonly clusters: number;
  /** Each process is killed at one of its first so many writes. */
  readonly longestLife: number;
  /** In milliseconds. Each process gets a new lag for each kind. */
  readonly longestLag: number;
}

/** Makes clusters, each with a database, and keeps killing the operator until all are ready. */
export async function storm(stage: Stage, { seed, clusters, longestLife, longestLag }: StormOptions) {
  const { client, postgres } = stage;
  const [namespace, applicationNamespace] = ["storm", "storm-app"];
  await client.create(Namespace, { metadata: { name: namespace } });
  await client.create(Namespace, { metadata: { name: applicationNamespace, labels: consentTo(namespace) } });
  const history = await recordPasswords(stage, [namespace, applicationNamespace]);
  const refs = Array.from({ length: clusters }, (_, i) => ({ name: `c${i}`, namespace }));
  for (const metadata of refs) {
    const { name } = metadata;
    await client.create(PostgresCluster, { metadata, spec: { migration, applicationNamespace } });
    await client.create(PostgresDatabase, { metadata, spec: { cluster: name, name: `storm-${name}` } });
  }

  const { kills, logs } = await killUntilReady(stage, namespace, new Random(seed), longestLife, longestLag);

  const passwords = await history.end();
  const count = (...names: string[]) => new Set(names.flatMap((name) => passwords.get(name) ?? [])).size;
  const works = (query: Promise<unknown>) => query.then(Boolean, () => false);
  const figures = { kills, withOnePassword: 0, accepted: 0 };
  for (const ref of refs) {
    const { name } = ref;
    const copied = passwords.has(`${name}.${namespace}`);
    if (copied && count(`${name}-superuser`, `${name}.${namespace}`) === 1 && count(`${name}-owner`) === 1)
      figures.withOnePassword++;
    if ((await works(stage.asSuperuser(ref, "SELECT 1"))) && (await works(stage.asOwner(ref, "SELECT 1"))))
      figures.accepted++;
  }
  const text = logs + (await postgres.log());
  const logged = [...passwords.values()]
    .flat()
    .filter((one) => text.includes(one) || text.includes(btoa(one)));
  return { ...figures, passwordsInLogs: logged.length };
}

async function killUntilReady(
  { client, postgres, operatorKubeConfig }: Stage,
  namespace: string,
  random: Random,
  longestLife: number,
  longestLag: number,
) {
  const folder = await tetheredDirectory(join(tmpdir(), "crdkit-storm-"));
  const proxy = await startFaultProxy(operatorKubeConfig);
  const command = [process.execPath, "--import", "tsx", program, proxy.kubeConfig, String(postgres.port)];
  const log = join(folder.path, "log");
  const allReady = async () =>
    [
      ...(await client.list(PostgresCluster, { namespace })),
      ...(await client.list(PostgresDatabase, { namespace })),
    ].every(({ status }) => status?.conditions?.[0]?.status === "True");
  let logs = "";
  try {
    for (let kills = 0; ; kills++) {
      const lags = watched.map((resource) =>
        proxy.watches({ resource }).delay(`${random.below(longestLag)}ms`),
      );
      const operator = startTethered(command, log, { ...process.env, CRDKIT_LOG_LEVEL: "debug" });
      // `stop` is kill -9. The other objects that are being handled are at any point then, within SQL too.
      let killed = false;
      const kill = () => ((killed = true), operator.stop());
      const rule = proxy.inject({
        on: ({ write, resource }) => write && !/reviews|events/.test(resource),
        skip: random.below(longestLife),
        [random.pick(["before", "after"])]: kill,
      });
      await waitUntil(
        async () => !operator.running || (await allReady()),
        () => `not all are ready, and the operator writes too little to be killed:\n${operator.output()}`,
      ).finally(() => rule.release());
      if (!operator.running && !killed)
        throw new Error(`The operator ended by itself:\n${operator.output()}`);
      await operator.stop();
      logs += readFileSync(log, "utf8");
      for (const lag of lags) lag.release();
      if (!killed) return { kills, logs };
    }
  } finally {
    await proxy.stop();
    await folder.remove();
  }
}

/** Every password that each Secret has ever held, by the Secret's name. */
async function recordPasswords({ client }: Stage, namespaces: string[]) {
  const passwords = new Map<string, string[]>();
  const marker = (name: string) => ({ metadata: { name, namespace: namespaces[0] } });
  const events = client.watch(Secret)[Symbol.asyncIterator]();
  async function readUntil(last: string) {
    for (;;) {
      const { object } = (await events.next()).value!;
      const { name, namespace } = object.metadata;
      if (!namespaces.includes(namespace)) continue;
      if (name === last) return;
      passwords.set(name, [...(passwords.get(name) ?? []), passwordIn(object)]);
    }
  }
  // The two markers show that the watch was open before the first Secret, and has caught up with the last.
  await client.create(Secret, marker("first"));
  await readUntil("first");
  const reading = readUntil("last");
  return {
    async end() {
      await client.create(Secret, marker("last"));
      await reading;
      await events.return?.();
      return passwords;
    },
  };
}
