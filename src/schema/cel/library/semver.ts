import type { CelFunc } from "@bufbuild/cel";
import { fail } from "../errors.js";
import { func, methodsOf } from "./declare.js";
import { compare, Ordered } from "./ordered.js";

const form = /^(\d+\.\d+\.\d+)(?:-([\da-z.-]+))?(?:\+([\da-z.-]+))?$/i;
const isNumeric = (part: string): boolean => /^\d+$/.test(part);

/** Forgives a leading `v`, leading zeros, and a missing minor or patch number. */
function normalized(text: string): string {
  const [major = "", minor, ...rest] = text.replace(/^v/, "").split(".");
  const parts = [major, minor ?? "0", rest.length > 0 ? rest.join(".") : "0"];
  return parts.map((part) => part.replace(/^(?=[+-])/, "0").replace(/^0+(?=\d)/, "")).join(".");
}

function parseSemver(text: string, normalize = false): Semver | undefined {
  const [, core, preRelease, build] = form.exec(normalize ? normalized(text) : text) ?? [];
  if (!core || (normalize && text.split(".").length < 3 && /[+-]/.test(text))) return undefined;
  const [numbers, tags] = [core.split("."), preRelease?.split(".") ?? []];
  const isWellFormed = (part: string): boolean =>
    part !== "" && (!isNumeric(part) || (!/^0./.test(part) && BigInt(part) < 2n ** 64n));
  if (![...numbers, ...tags].every(isWellFormed) || build?.split(".").includes("")) return undefined;
  return new Semver(numbers.map(BigInt), tags);
}

/** Numbers sort by value, and before words. */
function compareTags(a: string, b: string): bigint {
  if (isNumeric(a) && isNumeric(b)) return compare(BigInt(a), BigInt(b));
  return compare(Number(isNumeric(b)), Number(isNumeric(a))) || compare(a, b);
}

class Semver extends Ordered {
  readonly identity: string;

  constructor(
    readonly numbers: readonly bigint[],
    readonly preRelease: readonly string[],
  ) {
    super();
    this.identity = [...numbers, ...preRelease].join(".");
  }

  compareTo(other: Semver): bigint {
    const [mine, theirs] = [this.preRelease, other.preRelease];
    const differences = [
      ...this.numbers.map((number, place) => compare(number, other.numbers[place]!)),
      compare(Number(mine.length === 0), Number(theirs.length === 0)),
      ...mine.slice(0, theirs.length).map((tag, place) => compareTags(tag, theirs[place]!)),
      compare(mine.length, theirs.length),
    ];
    return differences.find((difference) => difference !== 0n) ?? 0n;
  }

  major(): bigint {
    return BigInt.asIntN(64, this.numbers[0]!);
  }

  minor(): bigint {
    return BigInt.asIntN(64, this.numbers[1]!);
  }

  patch(): bigint {
    return BigInt.asIntN(64, this.numbers[2]!);
  }
}

export function semverFunctions(): CelFunc[] {
  const toSemver = (text: string, normalize?: boolean): Semver =>
    parseSemver(text, normalize) ?? fail("a string is not a semantic version");
  const isSemver = (text: string, normalize?: boolean): boolean => parseSemver(text, normalize) !== undefined;
  return [
    func("semver", ["string"], toSemver),
    func("semver", ["string", "bool"], toSemver),
    func("isSemver", ["string"], isSemver),
    func("isSemver", ["string", "bool"], isSemver),
    ...methodsOf(Semver),
  ];
}
