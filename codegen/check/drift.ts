import { join } from "node:path";
import { InputError } from "../../src/base/input-error.js";
import { compareSchemas } from "../../src/schema/compare/index.js";
import type { Descriptor, Kind } from "../../src/schema/kind.js";
import { formatSchemaPath } from "../../src/schema/problem.js";
import { kindFile } from "../model/layout.js";
import { kindOfKey } from "../output/lock.js";
import type { Origins } from "../output/origins.js";
import { definitionDigest, type Supplier } from "../output/suppliers.js";
import { withCluster, type ClusterOptions } from "../read/cluster.js";
import { loadModule } from "../read/module.js";
import { finding, type Finding } from "./findings.js";
import { regenerateCommand } from "./gen-command.js";

/** How the kinds that a cluster serves differ from the ones that code was generated for. */
export async function driftFindings(
  { byKind }: Origins,
  out: string,
  options: ClusterOptions,
): Promise<Finding[]> {
  return withCluster(options, async (cluster) => {
    const findings: Finding[] = [];
    for (const [key, supplier] of byKind) {
      const type = kindOfKey(key);
      const file = join(out, kindFile(type));
      const error = (message: string): Finding => finding("error", { file }, { kind: type.kind, message });
      const installed = await cluster.find(type);
      if (!installed) {
        findings.push(error(`the cluster does not serve ${type.apiVersion} ${type.kind}; install its CRD`));
      } else if (definitionDigest(installed) === supplier.entry.kinds[key]) {
        continue;
      } else if (supplier.entry.type === "cluster") {
        findings.push(
          error(`differs from what the cluster serves; run \`${regenerateCommand(out, supplier)}\``),
        );
      } else {
        findings.push(...differences(await expectedBy(supplier, key, file), installed, file));
      }
    }
    return findings;
  });
}

/** Where the source cannot be read again, the generated class still knows its schema. */
async function expectedBy(supplier: Supplier, key: string, file: string): Promise<Descriptor> {
  const definition = (await supplier.definitions()).get(key);
  if (definition) return definition;
  const exported = Object.values(await loadModule(file)) as Partial<Kind>[];
  const descriptor = exported.find((value) => value["~descriptor"])?.["~descriptor"];
  if (!descriptor) throw new InputError({ file }, "exports no generated class; generate it again");
  return descriptor;
}

function differences(expected: Descriptor, installed: Descriptor, file: string): Finding[] {
  const { kind } = expected;
  const fix = "install the CRD that the code was generated from, or generate from the installed one";
  const settings = [
    ["scope", ({ namespaced }: Descriptor) => (namespaced ? "Namespaced" : "Cluster")],
    ["plural", ({ plural }: Descriptor) => plural],
    ["status subresource", ({ statusSubresource }: Descriptor) => (statusSubresource ? "on" : "off")],
  ] as const;

  const findings = settings
    .filter(([, read]) => read(expected) !== read(installed))
    .map(([name, read]) => `in the cluster the ${name} is ${read(installed)}, not ${read(expected)}; ${fix}`)
    .map((message) => finding("error", { file }, { kind, message }));
  for (const { path, certain, message, ...rest } of compareSchemas(expected.schema, installed.schema)) {
    const details = { ...rest, kind, path: formatSchemaPath(path), message: `in the cluster: ${message}` };
    findings.push(finding(certain ? "error" : "warning", { file }, details));
  }
  // What narrows the schema on the way back is what the cluster has added or loosened.
  const [addition] = findings.length === 0 ? compareSchemas(installed.schema, expected.schema) : [];
  if (addition) {
    const message = `the cluster allows more than the generated code knows of, which breaks nothing`;
    findings.push(finding("warning", { file }, { kind, path: formatSchemaPath(addition.path), message }));
  }
  return findings;
}
