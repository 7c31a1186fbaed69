// Plays the kubelet for the scaffold's Deployment, with bubblewrap as the container runtime. The pod shares this
// machine's network, so it listens on loopback, and an ExternalName stands in for what kube-proxy does.
import { existsSync, mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import process from "node:process";
import { loadAll } from "js-yaml";
import { expect, inject, onTestFinished, test } from "vitest";
import { valueAt } from "../../src/base/json.js";
import { loadAccess } from "../../src/client/config/kubeconfig.js";
import { startControlPlane, type ControlPlane } from "../../src/testing/control-plane/control-plane.js";
import { freePorts } from "../../src/testing/ports.js";
import { programFrom } from "../support/programs.js";
import { buildImage } from "./image.js";
import { run, start } from "./shell.js";
import { crdkit, edit } from "./support.js";

const { root, consumer } = inject("places");
const project = join(root, "podded");
const namespace = "operators";
const loopback = "127.0.0.1";
const accountFolder = "/var/run/secrets/kubernetes.io/serviceaccount";
const bwrap = process.platform === "linux" ? await programFrom(["bubblewrap"], "bwrap") : undefined;
const kubectlProgram = await programFrom(["kubernetes-client"], "kubectl");

test.skipIf(!bwrap || !kubectlProgram)(
  "the scaffold's bundle does its job as its Deployment runs it",
  async () => {
    await createProject();
    const built = await buildImage(project);
    const plane = await startControlPlane();
    onTestFinished(() => plane.stop());
    const kubectl = (...args: string[]) =>
      run(project, [kubectlProgram!, ...args], { KUBECONFIG: plane.kubeConfig });
    const get = async (...args: string[]) => JSON.parse(await kubectl("get", ...args, "-o", "json"));

    await plane.installCrds(join(project, "crds"));
    await kubectl("create", "namespace", namespace);
    const printed = await run(project, [crdkit, "manifests", "src/operator.ts", "-n", namespace]);
    const items = loadAll(printed).map(throughLoopback);
    writeFileSync(join(project, "install.json"), JSON.stringify({ apiVersion: "v1", kind: "List", items }));
    await kubectl("apply", "--server-side", "-f", "install.json");

    const [deployment] = (await get("deployments", "-n", namespace)).items;
    const pod = await podOf(deployment, built, plane);
    const inside = (script: string) => run(root, pod.command(["node", "-p", script]));
    expect(await inside("process.getuid()")).toMatch(/^[1-9]/);
    for (const path of ["/file", `${built.workingDirectory}/file`, `${accountFolder}/token`]) {
      await expect(inside(`fs.writeFileSync("${path}", "")`)).rejects.toThrow("EROFS");
    }
    await inside('fs.writeFileSync(os.tmpdir() + "/file", "")');
    expect(await inside(`fs.existsSync(${JSON.stringify(project)})`)).toBe("false\n");

    const container = start(root, pod.command(built.command, ["--info-fd", "1"]));
    onTestFinished(async () => void (await container.stop("SIGKILL")));
    const { startupProbe, livenessProbe, readinessProbe } = pod.container;
    for (const probe of [startupProbe, livenessProbe, readinessProbe]) {
      const patience = { timeout: startupProbe.periodSeconds * startupProbe.failureThreshold * 1000 };
      await expect
        .poll(() => pod.ask(probe.httpGet).catch(() => container.printed.all), patience)
        .toMatch(/^200/);
    }
    await expect.poll(() => pod.ask({ ...readinessProbe.httpGet, path: "/healthz" })).toContain("[+] wiring");

    // The API server learns of webhook configurations through a watch.
    const rehearse = () => kubectl("apply", "-f", "sample.yaml", "--dry-run=server", "-o", "json");
    await expect.poll(() => rehearse().catch(String)).toContain('"stamped"');
    await expect.poll(() => kubectl("apply", "-f", "sample.yaml").catch(String)).toContain("created");
    await expect
      .poll(() => get("greeting", "world"))
      .toMatchObject({ metadata: { labels: { stamped: "yes" } }, status: { message: "Hello, world!" } });
    expect((await get("configmap", "world")).data).toEqual({ message: "Hello, world!" });
    const rude = kubectl("patch", "greeting", "world", "--type=merge", "-p", '{"spec":{"to":"nobody"}}');
    await expect(rude).rejects.toThrow("must be somebody");

    // Bubblewrap passes no signal on, but it has said which process is the container's first.
    process.kill(JSON.parse(container.printed.stdout)["child-pid"], "SIGTERM");
    expect(await container.exited).toBe(0);
    expect((await get("leases", "-n", namespace)).items).toMatchObject([{ spec: { holderIdentity: "" } }]);
    expect(container.printed.all).not.toMatch(/"level":"(warn|error)"/);
  },
);

function throughLoopback(manifest: any) {
  if (manifest.kind !== "Service") return manifest;
  return { ...manifest, spec: { ...manifest.spec, type: "ExternalName", externalName: loopback } };
}

/** A new project with two webhooks. */
async function createProject() {
  await run(consumer, [crdkit, "init", project]);
  const [webhooks, monitoring] = await freePorts(2);
  edit(
    join(project, "src/operator.ts"),
    "handlers: [message],",
    `handlers: [
      message,
      Greeting.onMutate({ id: "stamp" }, () => ({ metadata: { labels: { stamped: "yes" } } })),
      Greeting.onValidate({ id: "somebody" }, ({ object, deny }) => {
        if (object.spec.to === "nobody") deny("spec.to", "must be somebody");
      }),
    ],
    webhooks: { host: "${loopback}", port: ${webhooks} },
    monitoring: { host: "${loopback}", port: ${monitoring} },`,
  );
  await run(project, ["npm", "install"]);
}

/** What a kubelet makes of a Deployment's pod. It fails on whatever it does not know how to provide. */
async function podOf(deployment: any, built: Awaited<ReturnType<typeof buildImage>>, plane: ControlPlane) {
  const { spec, metadata } = deployment.spec.template;
  const [container, ...sidecars] = spec.containers;
  expect([sidecars, spec.initContainers, container.command, container.args, container.envFrom]).toEqual([
    [],
    undefined,
    undefined,
    undefined,
    undefined,
  ]);
  const security = { ...spec.securityContext, ...container.securityContext };
  const fields = {
    metadata: { ...metadata, name: `${deployment.metadata.name}-0`, namespace },
    status: { podIP: loopback },
  };

  const { cluster, user } = await loadAccess(
    await plane.kubeConfigFor({ name: spec.serviceAccountName, namespace }),
  );
  const account = join(root, "pod-account");
  mkdirSync(account);
  writeFileSync(join(account, "token"), user.token!);
  writeFileSync(join(account, "namespace"), namespace);
  writeFileSync(join(account, "ca.crt"), Buffer.from(cluster["certificate-authority-data"]!, "base64"));

  const env: [string, string][] = [
    ["PATH", "/opt/node"],
    ["KUBERNETES_SERVICE_HOST", new URL(cluster.server).hostname],
    ["KUBERNETES_SERVICE_PORT", new URL(cluster.server).port],
    ...container.env.map(({ name, value = "", valueFrom }: any) => {
      const resolved = valueFrom ? valueAt(fields, valueFrom.fieldRef.fieldPath.split(".")) : value;
      expect(resolved).toBeTypeOf("string");
      return [name, resolved];
    }),
  ];
  const volumes = container.volumeMounts.flatMap(({ name, mountPath }: any) => {
    expect(spec.volumes.find((volume: any) => volume.name === name)).toHaveProperty("emptyDir");
    return ["--tmpfs", mountPath];
  });
  // The base image is this Node, and the libraries that it may be linked to.
  const node = realpathSync(process.execPath);
  const libraries = ["/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/share/nodejs"].filter(existsSync);
  const sandbox = [
    ["--unshare-user", "--unshare-pid", "--as-pid-1", "--unshare-ipc", "--unshare-uts", "--die-with-parent"],
    ["--hostname", fields.metadata.name],
    ["--uid", security.runAsUser ?? built.uid, "--gid", security.runAsGroup ?? built.gid],
    security.capabilities.drop.flatMap((capability: string) => ["--cap-drop", capability]),
    ["--proc", "/proc", "--dev", "/dev"],
    libraries.flatMap((folder) => ["--ro-bind", folder, folder]),
    ["--ro-bind", node, "/opt/node/node", "--ro-bind-try", join(dirname(node), "../lib"), "/opt/lib"],
    [security.readOnlyRootFilesystem ? "--ro-bind" : "--bind", built.image, built.workingDirectory],
    spec.automountServiceAccountToken === false ? [] : ["--ro-bind", account, accountFolder],
    volumes,
    security.readOnlyRootFilesystem ? ["--remount-ro", "/"] : [],
    ["--chdir", built.workingDirectory, "--clearenv"],
    env.flatMap(([name, value]) => ["--setenv", name, value]),
  ]
    .flat()
    .map(String);

  return {
    container,
    command: (command: string[], flags: string[] = []) => [bwrap!, ...sandbox, ...flags, "--", ...command],
    /** Makes a probe's request, and resolves to the status code and the text. */
    async ask({ path, port }: { path: string; port: string | number }) {
      const number = container.ports.find(({ name }: any) => name === port)?.containerPort ?? port;
      const reply = await fetch(`http://${fields.status.podIP}:${number}${path}`);
      return `${reply.status}\n${await reply.text()}`;
    },
  };
}
