import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { loadAll } from "js-yaml";
import { beforeAll, describe, expect, inject, onTestFinished, test } from "vitest";
import { Client } from "../../src/client/client.js";
import { startFaultProxy } from "../../src/testing/proxy/fault-proxy.js";
import { widgetCrd } from "../client/fixtures.js";
import { applyManifest } from "../deploy/apply.js";
import { cluster } from "../support/cluster.js";
import { buildImage } from "./image.js";
import { run, start } from "./shell.js";
import { authoringCode, crdkit, edit, generatorPackages } from "./support.js";

const { root, consumer } = inject("places");
const project = join(root, "greeter");
const greetings = "/apis/greeter.example.com/v1/namespaces/default/greetings";
const documents = (file: string) => loadAll(readFileSync(join(project, file), "utf8")) as any[];

/** Runs the commands of the project's own CI workflow. */
async function passesItsWorkflow(folder: string) {
  const [workflow] = loadAll(readFileSync(join(folder, ".github/workflows/ci.yaml"), "utf8")) as any[];
  const steps: string[] = workflow.jobs.test.steps.flatMap((step: any) => step.run ?? []);
  let output = "";
  for (const step of steps.filter((step) => step.startsWith("npm ")))
    output += await run(folder, step.split(" "));
  expect(output).toMatch(/pass 1\b/);
}

test("a project for someone else's CRD installs and passes its workflow", async () => {
  const adopter = join(root, "adopter");
  writeFileSync(join(root, "theirs.json"), JSON.stringify(widgetCrd("theirs.package.test")));
  await run(consumer, [crdkit, "init", adopter, "--crd", "../theirs.json"]);
  await run(adopter, ["npm", "install", "--package-lock-only"]);
  await passesItsWorkflow(adopter);
});

describe("a new project", () => {
  beforeAll(async () => {
    await run(consumer, [crdkit, "init", project]);
    await run(project, ["npm", "install"]);
  });

  test("passes its workflow", () => passesItsWorkflow(project));

  test("has an image without the generator, which validates and runs under its manifests", async () => {
    const check = `import { Greeting } from "../generated/greeter.example.com/v1/Greeting.js";
      for (const to of [" ", "Hello"]) console.log(Greeting.validate(new Greeting({ metadata: { name: "a" }, spec: { to } })));`;
    const { image, command } = await buildImage(project, (context) =>
      edit(join(context, "src/main.ts"), "await operator", `${check}\nawait operator`),
    );
    const sources = readdirSync(image)
      .filter((file) => file.endsWith(".map"))
      .flatMap((file) => JSON.parse(readFileSync(join(image, file), "utf8")).sources);
    expect(sources).toContainEqual(expect.stringContaining("node_modules/crdkit/dist/src/"));
    expect(sources.filter((path) => generatorPackages.test(path))).toEqual([]);
    expect(sources.filter((path) => authoringCode.test(path) || path === "../api.ts")).toEqual([]);

    const manifests = loadAll(await run(project, [crdkit, "manifests", "src/operator.ts"])) as any[];
    await cluster.installCrds(join(project, "crds"));
    for (const manifest of manifests) await applyManifest(manifest);
    const pod = manifests.find(({ kind }) => kind === "Deployment").spec.template.spec;
    const [{ env, readinessProbe }] = pod.containers;
    const operator = start(image, command, {
      // Any free port, on loopback.
      ...Object.fromEntries(env.map(({ name }: any) => [name, "0"])),
      CRDKIT_MONITORING_HOST: "127.0.0.1",
      KUBECONFIG: await cluster.kubeConfigFor({ name: pod.serviceAccountName }),
    });
    onTestFinished(async () => void (await operator.stop("SIGKILL")));

    await expect.poll(() => operator.printed.all).toContain("has started");
    await cluster.request("POST", greetings, documents("sample.yaml")[0]);
    await expect
      .poll(() => cluster.request("GET", `${greetings}/world`))
      .toMatchObject({ status: { message: "Hello, world!" } });
    const port = /"port":(\d+)/.exec(operator.printed.all)?.[1];
    for (const path of [readinessProbe.httpGet.path, "/metrics"]) {
      expect((await fetch(`http://127.0.0.1:${port}${path}`)).status).toBe(200);
    }
    expect(await operator.stop()).toBe(0);
    expect(operator.printed.stdout).toMatch(/spec\.to.*match[^]*to and salutation must differ/s);
    expect(operator.printed.all).not.toMatch(/"level":"(warn|error)"/);
  });

  test("dev follows changes to code and CRDs, and sends nothing to the user's own cluster", async () => {
    const usersCluster = await startFaultProxy(cluster.kubeConfig);
    const dev = start(project, [crdkit, "dev", "src/operator.ts", "--rbac", "--crd-module", "api.ts"], {
      KUBECONFIG: usersCluster.kubeConfig,
    });
    onTestFinished(async () => void (await Promise.all([dev.stop("SIGKILL"), usersCluster.stop()])));
    const operatorFile = join(project, "src/operator.ts");
    await expect.poll(() => dev.printed.all).toContain("has started");
    const kubeConfig = /^export KUBECONFIG=(.*)$/m.exec(dev.printed.stdout)![1]!;
    const client = new Client({ kubeConfig });
    const greeting = () => client.request({ method: "GET", path: `${greetings}/world` });
    await client.request({ method: "POST", path: greetings, body: documents("sample.yaml")[0] });
    await expect.poll(greeting).toMatchObject({ status: { message: "Hello, world!" } });

    edit(operatorFile, "return message;", "return message message;");
    await expect
      .poll(() => dev.printed.all)
      .toMatch(/src\/operator.ts:\d+: cannot be loaded.*Waiting for a change/);

    edit(join(project, "api.ts"), "message: z", "size: z.int().optional(),\n    message: z");
    edit(operatorFile, 'into: "message"', 'into: "size"');
    edit(operatorFile, "return message message;", "return message.length;");
    await expect.poll(greeting).toMatchObject({ status: { size: 13 } });

    edit(operatorFile, "handlers:", `kubeConfig: ${JSON.stringify(usersCluster.kubeConfig)}, handlers:`);
    await expect.poll(() => dev.printed.all).toContain("chooses a cluster other than");

    expect(await dev.stop("SIGINT")).toBe(0);
    expect(existsSync(kubeConfig)).toBe(false);
    expect(usersCluster.requests).toEqual([]);
  });
});
