import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { dump } from "js-yaml";
import { readCrds } from "../../codegen/read/crds.js";
import { isList, isRecord } from "../../src/base/json.js";
import { cpu, memory } from "../harness/measure.js";
import type { Part } from "../harness/report.js";
import { crdkit, runGenerator } from "./generators.js";
import { project } from "./input.js";

/** Stands where each copy has its number. */
const mark = "Zq9";
/** crdkit treats these by their names. */
const keptNames = new Set(["apiVersion", "kind", "metadata", "spec", "status", "conditions", "type"]);

/** One copy of the corpus against ten. The copies have other field names, so they cannot share their work. */
export const tenfold: Part = {
  name: "tenfold",
  needsCorpus: true,
  async run({ corpus }) {
    const crds = await readCrds([corpus!]);
    const texts = crds.map(({ document, group }) =>
      dump(markFields(document.value), { noRefs: true }).replaceAll(group, `copy${mark}.${group}`),
    );
    const folder = join(project, "copies");
    rmSync(folder, { recursive: true, force: true });
    for (let copy = 0; copy < 10; copy++) {
      mkdirSync(join(folder, String(copy)), { recursive: true });
      for (const [index, text] of texts.entries()) {
        writeFileSync(join(folder, String(copy), `${index}.yaml`), text.replaceAll(mark, String(copy)));
      }
    }

    const kinds = crds.map(({ kind }) => kind);
    const one = await runGenerator(crdkit, { path: join(folder, "0"), kinds });
    const ten = await runGenerator(crdkit, { path: folder, kinds });
    rmSync(folder, { recursive: true });
    return {
      notes: ["One round."],
      table: [
        ["CRDs", "CPU s", "Peak MB"],
        [crds.length, cpu(one), memory(one)],
        [crds.length * 10, cpu(ten), memory(ten)],
      ],
      bars: [
        { name: "CPU for ten times the CRDs", measured: cpu(ten) / cpu(one), atMost: 10, unit: "×" },
        {
          name: "Peak memory for ten times the CRDs",
          measured: memory(ten) / memory(one),
          atMost: 10,
          unit: "×",
        },
      ],
    };
  },
};

/** A copy of a CRD with the mark after the name of every field that its schemas declare. */
function markFields(value: unknown): unknown {
  if (isList(value)) return value.map(markFields);
  if (!isRecord(value)) return value;
  const marked = (name: unknown): string => String(name) + (keptNames.has(String(name)) ? "" : mark);
  const entries = Object.entries(value).map(([key, member]) => {
    if (key === "properties" && isRecord(member)) {
      const fields = Object.entries(member).map(([name, schema]) => [marked(name), markFields(schema)]);
      return [key, Object.fromEntries(fields) as unknown];
    }
    const listsFields = key === "required" || key === "x-kubernetes-list-map-keys";
    return [key, listsFields && isList(member) ? member.map(marked) : markFields(member)];
  });
  return Object.fromEntries(entries);
}
