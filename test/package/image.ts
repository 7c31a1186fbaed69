import { cpSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { run } from "./shell.js";

/** Does what the Dockerfile says, with folders for its two stages. Only the second is left. */
export async function buildImage(project: string, adjust?: (context: string) => void) {
  const [context, image] = [`${project}-build-stage`, `${project}-image`];
  const dockerfile = readFileSync(join(project, "Dockerfile"), "utf8");
  const instructions = (name: string) =>
    [...dockerfile.matchAll(new RegExp(`^${name} (.*)`, "gm"))].map(([, text]) => text!);
  expect(instructions("COPY")).toEqual([". .", "--from=build /app/dist ."]);

  const ignored = readFileSync(join(project, ".dockerignore"), "utf8").trim().split("\n");
  const filter = (path: string) => !ignored.some((name) => path === join(project, name));
  cpSync(project, context, { recursive: true, filter });
  adjust?.(context);
  for (const step of instructions("RUN")) await run(context, ["sh", "-c", step]);
  cpSync(join(context, "dist"), image, { recursive: true });
  rmSync(context, { recursive: true });
  const last = (name: string) => instructions(name).at(-1)!;
  const [uid, gid] = last("USER").split(":").map(Number);
  return { image, uid, gid, workingDirectory: last("WORKDIR"), command: JSON.parse(last("CMD")) as string[] };
}
