import { readFile } from "node:fs/promises";
import { toText } from "../../base/files.js";

/** `what` is the file's role, for the error. */
export async function readText(file: string, what: string): Promise<string> {
  const bytes = await readFile(file).catch((error: Error) => {
    throw new Error(`Cannot read the ${what} ${file}: ${error.message}`);
  });
  return toText(bytes);
}

/** Certificates and keys come inline, in base64, or as the path of a file. */
export async function readPem(
  data: string | undefined,
  file: string | undefined,
  what: string,
): Promise<string | undefined> {
  if (data) return toText(Buffer.from(data, "base64"));
  return file ? readText(file, what) : undefined;
}

interface Parsed {
  readonly value?: unknown;
  /** It never quotes the text, which holds credentials. */
  readonly problem?: string;
  readonly line?: number | undefined;
}

/** The first document of YAML or JSON. As to kubectl, `<<` merges, and a switch may be `yes` or `on`. */
export async function parseYaml(text: string): Promise<Parsed> {
  const { loadAll, CORE_SCHEMA, boolYaml11Tag, mergeTag, YAMLException } = await import("js-yaml");
  try {
    const schema = CORE_SCHEMA.withTags(boolYaml11Tag, mergeTag);
    return { value: loadAll(text, { json: true, schema })[0] ?? undefined };
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    // An unquoted password that begins with * or ! is taken for an alias or a tag, whose name the reason repeats.
    return { problem: error.reason.replace(/( "| !<|: ).*/s, ""), line: error.mark && error.mark.line + 1 };
  }
}
