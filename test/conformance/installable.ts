import type { Client } from "../../src/client/client.js";
import { ApiError, ConnectionError } from "../../src/client/errors.js";
import { installProblems } from "../../src/crd/installable.js";
import { formatPath } from "../../src/schema/problem.js";
import { mutateCrd, nodesOf } from "./crd-mutations.js";
import type { Fields } from "./mutate.js";
import { Random } from "./random.js";

export interface Verdicts {
  readonly subject: string;
  readonly server: string | undefined;
  readonly ours: string | undefined;
}

/** The server's reason to refuse a dry run of creating the CRD; undefined if it accepts. */
export async function crdRefusal(client: Client, body: object): Promise<string | undefined> {
  const path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
  try {
    await client.request({ method: "POST", path, query: { dryRun: "All", fieldValidation: "Ignore" }, body });
    return undefined;
  } catch (error) {
    // Some CRDs make the server's validator panic, which is a refusal too.
    if (error instanceof ConnectionError && error.message.includes("NGHTTP2_INTERNAL_ERROR"))
      return error.message;
    if (!(error instanceof ApiError) || ![400, 409, 413, 422, 500].includes(error.code)) throw error;
    // A name that is taken is noticed only after all else has passed.
    return error.code === 409 ? undefined : error.message;
  }
}

export async function verdictsOn(client: Client, crd: object, subject: string): Promise<Verdicts> {
  const [problem] = installProblems(crd);
  const ours = problem && `${formatPath(problem.path)} ${problem.message}`;
  return { subject, ours, server: await crdRefusal(client, crd) };
}

/** One version without descriptions, and few fields where there are many: the server is slow on large CRDs. */
function smallCopy(crd: Fields, random: Random): Fields {
  const version = { ...structuredClone(random.pick<Fields>(crd.spec.versions)), storage: true };
  const nodes = nodesOf(version.schema.openAPIV3Schema);
  for (const node of nodes) delete node.description;
  const spec = version.schema.openAPIV3Schema.properties?.spec;
  for (const name of nodes.length > 400 ? Object.keys(spec?.properties ?? {}) : []) {
    const isUsed = JSON.stringify({ ...spec, properties: {} }).includes(name);
    if (!isUsed && random.chance(0.8)) delete spec.properties[name];
  }
  return structuredClone({ ...crd, spec: { ...crd.spec, versions: [version] } });
}

export async function verdictsOnMutations(
  client: Client,
  crds: readonly Fields[],
  count: number,
  seed: string,
) {
  const verdicts: Verdicts[] = [];
  for (let number = 0; number < count; number++) {
    const random = new Random(`${seed} ${number}`);
    const crd = smallCopy(crds[number % crds.length]!, random);
    const changes = Array.from({ length: random.pick([1, 1, 2]) }, () => mutateCrd(crd, random));
    verdicts.push(await verdictsOn(client, crd, `${number}, ${crd.metadata.name}: ${changes.join("; ")}`));
  }
  return verdicts;
}

export const disagree = ({ server, ours }: Verdicts): boolean => !server !== !ours;

/** Compares the installability check with the server, on the CRDs and on `count` mutations of them. */
export async function checkInstallability(
  client: Client,
  crds: readonly Fields[],
  count: number,
  seed: string,
) {
  const originals: Verdicts[] = [];
  for (const crd of crds) originals.push(await verdictsOn(client, crd, crd.metadata.name));
  const mutations = await verdictsOnMutations(client, crds, count, seed);
  const all = [...originals, ...mutations];
  for (const { subject, server, ours } of all.filter(disagree)) {
    console.log(`${subject}\n  server: ${server?.slice(-400) ?? "accepts"}\n  crdkit: ${ours ?? "accepts"}`);
  }
  const tally = (verdicts: Verdicts[]) => ({
    CRDs: verdicts.length,
    "refused by the server": verdicts.filter(({ server }) => server).length,
    "for a rule's cost": verdicts.filter(({ server }) => server?.includes("exceeds budget")).length,
    "valid, but refused": verdicts.filter(({ server, ours }) => !server && ours).length,
    "invalid, but passed": verdicts.filter(({ server, ours }) => server && !ours).length,
  });
  console.table({ originals: tally(originals), mutations: tally(mutations) });
  const agreement = 1 - all.filter(disagree).length / all.length;
  console.log(`Agreement on installability: ${(100 * agreement).toFixed(2)}%`);
  return agreement >= 0.99 && tally(all)["valid, but refused"] === 0;
}
