import { mkdirSync, readFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, inject, onTestFinished, test } from "vitest";
import { startControlPlane } from "../../src/testing/control-plane/control-plane.js";
import { programFrom } from "../support/programs.js";
import { buildImage } from "./image.js";
import { run, start, userPath } from "./shell.js";
import { edit } from "./support.js";

const { root, repository, tarball } = inject("places");
const tools = [
  await programFrom(["kubernetes-helm"], "helm"),
  await programFrom(["kubernetes-client"], "kubectl"),
];
const tutorial = readFileSync(join(repository, "docs/tutorial.md"), "utf8");

test.skipIf(tools.includes(undefined)).each([
  ["tarball", tarball],
  ["git URL", `git+${pathToFileURL(repository).href}`],
])("a reader with a %s gets from nothing to a working Helm release", async (name, source) => {
  const reader = await readerWith(source, join(root, `tutorial-${name.replace(" ", "-")}`));
  for (const { 1: language, 2: text, index } of tutorial.matchAll(/^```(\w+)\n([^]*?)^```/gm)) {
    if (language === "diff") {
      const named = [...tutorial.slice(0, index).matchAll(/`([\w/.]+\.ts)`/g)];
      reader.change(named.at(-1)![1]!, text!);
    } else if (language === "console") {
      for (const [, command, output] of text!.matchAll(/^\$ (.*)\n((?:[^$].*\n)*)/gm)) {
        await reader.see(command!, output!.trim());
      }
    } else {
      for (const command of text!.trim().split(/(?<!\\)\n/)) await reader.type(command);
    }
  }

  const [release] = JSON.parse(await reader.shell("helm list --namespace greeter --output json"));
  expect(release).toMatchObject({ name: "greeter", status: "deployed" });
  await expect
    .poll(() => reader.shell("kubectl get greeting world -o jsonpath='{.status.since}'"))
    .toMatch(/^\d{4}-/);
});

/** Does what the tutorial says. Only Docker and the kubelet are stood in for. */
async function readerWith(source: string, home: string) {
  mkdirSync(home);
  const cluster = await startControlPlane();
  onTestFinished(() => cluster.stop());
  const env = {
    CRDKIT: source,
    KUBECONFIG: "/no-cluster",
    PATH: [userPath, ...tools.map((tool) => dirname(tool!))].join(delimiter),
    KUBECACHEDIR: join(home, "kubectl"),
    ...Object.fromEntries(
      ["CACHE", "CONFIG", "DATA"].map((part) => [`HELM_${part}_HOME`, join(home, "helm")]),
    ),
  };
  let folder = home;
  let dev: ReturnType<typeof start> | undefined;
  const images = new Map<string, Awaited<ReturnType<typeof buildImage>>>();
  const shell = (command: string) => run(folder, ["sh", "-c", command], env);

  async function startDev() {
    // npm passes no signal on to a script's shell, so the script itself is run.
    const script = JSON.parse(readFileSync(join(folder, "package.json"), "utf8")).scripts.dev;
    const { printed, stop } = (dev = start(folder, ["sh", "-c", `exec node_modules/.bin/${script}`], env));
    onTestFinished(async () => void (await stop("SIGINT")));
    await expect.poll(() => printed.all).toContain("has started");
    env.KUBECONFIG = /^export KUBECONFIG=(.*)$/m.exec(printed.stdout)![1]!;
  }

  async function startPod() {
    const { items } = JSON.parse(await shell("kubectl get deployments --namespace greeter --output json"));
    const { serviceAccountName: name, containers } = items[0].spec.template.spec;
    const { image, command } = images.get(containers[0].image)!;
    const pod = start(image, command, {
      ...Object.fromEntries(containers[0].env.map(({ name, value }: any) => [name, value])),
      ...{ CRDKIT_MONITORING_HOST: "127.0.0.1", CRDKIT_MONITORING_PORT: "0" },
      KUBECONFIG: await cluster.kubeConfigFor({ name, namespace: "greeter" }),
    });
    onTestFinished(async () => void (await pod.stop("SIGKILL")));
  }

  return {
    shell,
    async type(command: string) {
      const [program, verb, , tag] = command.split(" ");
      if (program === "cd") folder = join(folder, verb!);
      else if (command === "npm run dev") await startDev();
      else if (program === "docker" && verb === "build") {
        expect(await dev!.stop("SIGINT")).toBe(0);
        env.KUBECONFIG = cluster.kubeConfig;
        images.set(tag!, await buildImage(folder));
      } else if (program !== "docker") await shell(command);
      if (command.startsWith("helm upgrade")) await startPod();
    },

    /** What only looks is repeated, as a reader would, until the operator has caught up. */
    async see(command: string, output: string) {
      if (/^kubectl (get|wait) /.test(command)) await expect.poll(() => shell(command)).toContain(output);
      else expect(await shell(command)).toContain(output);
    },

    change(file: string, diff: string) {
      const without = (sign: string) =>
        diff
          .split("\n")
          .flatMap((line) => (line.startsWith(sign) ? [] : [line.slice(1)]))
          .join("\n");
      edit(join(folder, file), without("+"), without("-"));
    },
  };
}
