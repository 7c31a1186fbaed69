import { randomBytes } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { Client } from "../../client/client.js";
import { loopbackCertificate } from "../../base/certificate.js";
import { writeKubeConfig } from "../kubeconfig-file.js";
import { freePorts } from "../ports.js";
import { startTethered, type TetheredProcess } from "../tether.js";
import { waitUntil } from "../wait.js";
import type { Binaries } from "./binaries.js";

type Flags = Readonly<Record<string, string | number | boolean>>;
type Ports = readonly [api: number, etcd: number, etcdPeer: number];

const collectors = ["garbagecollector", "namespace"];
/** None that would miss a real kubelet, and not the volume binder, which deletes host paths on this machine. */
const workloadControllers = [
  "deployment",
  "replicaset",
  "statefulset",
  "daemonset",
  "job",
  "cronjob",
  "ttl-after-finished",
  "disruption",
  "pvc-protection",
  "pv-protection",
  "serviceaccount",
];

/** The processes of one control plane, with all their files in one folder. */
export class Servers {
  readonly kubeConfig: string;
  readonly #binaries: Binaries;
  readonly #directory: string;
  readonly #processes = new Map<string, TetheredProcess>();
  #ports: Ports = [0, 0, 0];
  #etcdData = "";

  constructor(binaries: Binaries, directory: string) {
    this.#binaries = binaries;
    this.#directory = directory;
    this.kubeConfig = this.#file("admin.kubeconfig");
  }

  /** Starts etcd and the API server. Another process may take a port before they do, and then it tries others. */
  async start(): Promise<void> {
    for (let attempt = 1; ; attempt++) {
      this.#ports = (await freePorts(3)) as readonly number[] as Ports;
      await this.#writeCredentials();
      this.#etcdData = this.#file(`etcd-${attempt}`);
      this.#startEtcd();
      try {
        return await this.startApiServer();
      } catch (error) {
        await this.stop();
        if (attempt === 3 || !String(error).includes("address already in use")) throw error;
      }
    }
  }

  async startApiServer(): Promise<void> {
    const minor = Number(this.#binaries.version.split(".")[1]);
    this.#run(this.#binaries.apiServer, {
      "etcd-servers": `http://127.0.0.1:${this.#ports[1]}`,
      "bind-address": "127.0.0.1",
      "advertise-address": "127.0.0.1",
      "secure-port": this.#ports[0],
      "endpoint-reconciler-type": "none",
      "cert-dir": this.#directory,
      "tls-cert-file": this.#file("server.crt"),
      "tls-private-key-file": this.#file("server.key"),
      "token-auth-file": this.#file("tokens.csv"),
      "authorization-mode": "RBAC",
      "service-account-issuer": "https://kubernetes.default.svc",
      "service-account-key-file": this.#file("accounts.key"),
      "service-account-signing-key-file": this.#file("accounts.key"),
      "service-cluster-ip-range": "10.96.0.0/16",
      // This plugin would demand of Pods a default ServiceAccount, which comes late or, without workloads, never.
      "disable-admission-plugins": "ServiceAccount",
      "enable-admission-plugins": "OwnerReferencesPermissionEnforcement",
      "allow-privileged": true,
      // These versions turn on streaming lists, which fail on conda-forge's etcd 3.4.
      ...(minor >= 32 && minor <= 35 && { "feature-gates": "WatchList=false" }),
    });
    await this.#untilServed(this.#binaries.apiServer, ["/readyz", "/api/v1/namespaces/default"]);
  }

  async stopApiServer(): Promise<void> {
    await this.#processes.get(this.#binaries.apiServer)?.stop();
    this.#processes.delete(this.#binaries.apiServer);
  }

  /** Kills etcd, lets `whileDown` copy or replace its data folder, and starts it on the same ports. */
  async restartEtcd(whileDown: (data: string) => Promise<void>): Promise<void> {
    await this.#processes.get(this.#binaries.etcd)?.stop();
    await whileDown(this.#etcdData);
    this.#startEtcd();
  }

  /** Does nothing unless garbage collection was asked for, as it is with workloads. */
  async startControllers(workloads: boolean): Promise<void> {
    if (this.#binaries.controllerManager === undefined) return;
    this.#run(this.#binaries.controllerManager, {
      kubeconfig: this.kubeConfig,
      controllers: [...collectors, ...(workloads ? workloadControllers : [])].join(","),
      "leader-elect": false,
      "secure-port": 0,
      "kube-api-qps": 1000,
      "kube-api-burst": 2000,
    });
    if (workloads)
      await this.#untilServed(this.#binaries.controllerManager, [
        "/api/v1/namespaces/default/serviceaccounts/default",
      ]);
  }

  async stop(): Promise<void> {
    await Promise.all([...this.#processes.values()].map((running) => running.stop()));
    this.#processes.clear();
  }

  #startEtcd(): void {
    const [clientUrl, peerUrl] = this.#ports.slice(1).map((port) => `http://127.0.0.1:${port}`) as [
      string,
      string,
    ];
    // etcd reads ETCD_ variables as flags, so it gets none of ours. Version 3.4 runs on Arm only when told to.
    const env = process.arch === "arm64" ? { ETCD_UNSUPPORTED_ARCH: "arm64" } : {};
    const flags = {
      "data-dir": this.#etcdData,
      "listen-client-urls": clientUrl,
      "advertise-client-urls": clientUrl,
      "listen-peer-urls": peerUrl,
      "initial-advertise-peer-urls": peerUrl,
      "initial-cluster": `default=${peerUrl}`,
      "unsafe-no-fsync": true,
    };
    this.#run(this.#binaries.etcd, flags, env);
  }

  async #writeCredentials(): Promise<void> {
    const token = randomBytes(24).toString("hex");
    const { cert, key } = loopbackCertificate("kube-apiserver");
    await writeFile(this.#file("server.crt"), cert);
    await writeFile(this.#file("server.key"), key);
    await writeFile(this.#file("accounts.key"), loopbackCertificate("service-accounts").key);
    await writeFile(this.#file("tokens.csv"), `${token},admin,admin,system:masters\n`);
    const server = `https://127.0.0.1:${this.#ports[0]}`;
    await writeKubeConfig(this.kubeConfig, {
      cluster: { server, "certificate-authority-data": Buffer.from(cert).toString("base64") },
      user: { token },
      namespace: "default",
    });
  }

  /** Waits for the paths whose answers show that `awaited` is at work. */
  async #untilServed(awaited: string, paths: readonly string[]): Promise<void> {
    const client = new Client({ kubeConfig: this.kubeConfig });
    const answers = (path: string): Promise<boolean> =>
      client.request({ method: "GET", path, timeout: 5000 }).then(
        () => true,
        () => false,
      );
    const ready = async (): Promise<boolean> => {
      for (const [program, process] of this.#processes) {
        if (!process.running) throw new Error(`${basename(program)} has stopped:\n${process.output()}`);
      }
      for (const path of paths) if (!(await answers(path))) return false;
      return true;
    };
    const output = (): string | undefined => this.#processes.get(awaited)?.output();
    await waitUntil(ready, () => `${basename(awaited)} is not ready:\n${output()}`).finally(() =>
      client.close(),
    );
  }

  #run(program: string, flags: Flags, env?: NodeJS.ProcessEnv): void {
    const command = [program, ...Object.entries(flags).map(([name, value]) => `--${name}=${value}`)];
    this.#processes.set(program, startTethered(command, this.#file(`${basename(program)}.log`), env));
  }

  #file(name: string): string {
    return join(this.#directory, name);
  }
}
