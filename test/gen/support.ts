import { vi } from "vitest";
import { check, generate } from "../../cli/index.js";
import { runCommand } from "../../cli/program.js";
import { crd, folder, yaml } from "../read/support.js";

export const widgetFile = "example.com/v1/Widget.ts";
export const gadgetFile = "example.com/v1/Gadget.ts";

/** A folder with `crds/widgets.yaml` and `crds/gadgets.yaml`, and the commands with its `out`. */
export function project(files: Record<string, string> = {}) {
  const dir = folder({
    "crds/widgets.yaml": yaml(crd()),
    "crds/gadgets.yaml": yaml(crd({ kind: "Gadget" })),
    ...files,
  });
  const out = dir.path("out");
  return {
    ...dir,
    out,
    gen: (crds: string[] = [], options: object = {}) =>
      generate({ out, crds: crds.map(dir.path), ...options }),
    check: async (options: object = {}) => (await check({ out, ...options })).findings,
    lock: () => JSON.parse(dir.read("out/crdkit.lock.json")),
  };
}

/** Runs a command line in this process, with `stdin` piped in. */
export async function crdkit(args: string[], stdin = "") {
  const output = { stdout: "", stderr: "" };
  const spies = [
    vi.spyOn(process.stdout, "write").mockImplementation((text) => Boolean((output.stdout += text))),
    vi.spyOn(process.stderr, "write").mockImplementation((text) => Boolean((output.stderr += text))),
    vi.spyOn(process, "stdin", "get").mockReturnValue([Buffer.from(stdin)] as any),
  ];
  try {
    await runCommand(args);
    return { status: process.exitCode ?? 0, ...output };
  } finally {
    process.exitCode = undefined;
    for (const spy of spies) spy.mockRestore();
  }
}
