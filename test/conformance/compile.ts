import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { generate } from "../../cli/index.js";
import { exportName, kindFile } from "../../codegen/model/layout.js";
import { select } from "../../codegen/output/select.js";
import { readCrds } from "../../codegen/read/crds.js";
import { validateObject } from "../../src/schema/validate.js";
import { findSamples, type Sample } from "./samples.js";

const repository = fileURLToPath(new URL("../..", import.meta.url));
const compilers = ["typescript", "typescript-newest"];

/** Generates every served version under `dir`, and type-checks the output and the samples with each compiler. */
export async function checkGeneratedCode(dir: string): Promise<boolean> {
  await mkdir(join(repository, ".scratch"), { recursive: true });
  const work = await mkdtemp(join(repository, ".scratch", "conformance-"));

  const kinds = select(await readCrds([dir]));
  await generate({ crds: [dir], out: join(work, "generated") });
  const lost = kinds.map(kindFile).filter((file) => !existsSync(join(work, "generated", file)));
  for (const file of lost) console.log(`FAILED: ${file} was not generated`);

  const all = await findSamples(dir, kinds);
  const samples = all.filter(({ kind, value }) => validateObject(kind, value).length === 0);
  await writeFile(join(work, "samples.ts"), samplesModule(samples));
  console.log(`${kinds.length} served versions, ${samples.length} valid samples of ${all.length}`);

  // The repository's own options already have strict and the three stricter flags.
  const tsconfig = { extends: "../../tsconfig.json", compilerOptions: { noEmit: true }, include: ["."] };
  await writeFile(join(work, "tsconfig.json"), JSON.stringify(tsconfig));
  let passed = lost.length === 0;
  for (const compiler of compilers) passed = (await typeChecks(compiler, work)) && passed;

  if (passed) await rm(work, { recursive: true });
  else console.log(`The code is in ${work}`);
  return passed;
}

/** A null means "unset" to the server, where TypeScript code leaves the field out. */
function samplesModule(samples: readonly Sample[]): string {
  const statements = samples.map(({ kind, value, place }, number) => {
    const from = `./generated/${kindFile(kind).replace(/ts$/, "js")}`;
    const literal = JSON.stringify(value, function (key, member) {
      if (member !== null || Array.isArray(this) || this === value.metadata) return member;
      console.log(`Left out ${key}: null, which is in ${place}`);
      return undefined;
    });
    return [
      `// ${JSON.stringify(place)}`,
      `import { ${exportName(kind.kind)} as Kind${number} } from "${from}";`,
      `new Kind${number}(${literal});`,
    ].join("\n");
  });
  return statements.join("\n\n");
}

async function typeChecks(compiler: string, project: string): Promise<boolean> {
  const manifest = createRequire(import.meta.url).resolve(`${compiler}/package.json`);
  const { version, bin } = JSON.parse(await readFile(manifest, "utf8"));
  const tsc = join(dirname(manifest), bin.tsc);
  const { status } = spawnSync(process.execPath, [tsc, "-p", project], { stdio: "inherit" });
  console.log(`${status === 0 ? "Compiles with" : "FAILED with"} TypeScript ${version}`);
  return status === 0;
}
