import { cpSync, existsSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { TestProject } from "vitest/node";
import { version } from "../../codegen/own-package.js";
import { startControlPlane } from "../../src/testing/control-plane/control-plane.js";
import { tetheredDirectory } from "../../src/testing/tether.js";
import { run } from "./shell.js";

declare module "vitest" {
  interface ProvidedContext {
    places: { root: string; repository: string; tarball: string; consumer: string };
    controlPlane?: { kubeConfig: string; version: string };
  }
}

const checkout = fileURLToPath(new URL("../..", import.meta.url));

/** Commits the work tree to a new repository, packs that, and installs the tarball in an empty project. */
export default async function setup(project: TestProject) {
  const directory = await tetheredDirectory(join(tmpdir(), "crdkit-package-"));
  const root = directory.path;
  const [repository, consumer] = [join(root, "repository"), join(root, "consumer")];
  const tarball = join(root, `crdkit-${version}.tgz`);

  const files = await run(checkout, ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
  for (const file of files.split("\0").filter((file) => file && existsSync(join(checkout, file)))) {
    cpSync(join(checkout, file), join(repository, file));
  }
  const git = [
    "git",
    "-c",
    "user.name=test",
    "-c",
    "user.email=test@example.com",
    "-c",
    "commit.gpgsign=false",
  ];
  for (const step of ["init", "add .", "commit --no-verify -m snapshot"]) {
    await run(repository, [...git, ...step.split(" ")]);
  }
  symlinkSync(join(checkout, "node_modules"), join(repository, "node_modules"));
  await run(repository, ["npm", "pack", "--pack-destination", root]);

  mkdirSync(consumer);
  writeFileSync(join(consumer, "package.json"), JSON.stringify({ private: true, type: "module" }));
  await run(consumer, ["npm", "install", tarball]);

  const plane = await startControlPlane();
  project.provide("places", { root, repository, tarball, consumer });
  project.provide("controlPlane", { kubeConfig: plane.kubeConfig, version: plane.version });
  return () => plane.stop().then(directory.remove);
}
