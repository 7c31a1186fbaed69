import type { CelEnv, CelInput, CelResult } from "@bufbuild/cel";
import { cel } from "../libraries.js";
import { costFunctions } from "./cost.js";
import { coreFunctions } from "./library/core.js";
import { formatFunctions } from "./library/format.js";
import { listFunctions } from "./library/lists.js";
import { networkFunctions } from "./library/network.js";
import { quantityFunctions } from "./library/quantity.js";
import { regexFunctions } from "./library/regex.js";
import { semverFunctions } from "./library/semver.js";
import { stringFunctions } from "./library/strings.js";
import { urlFunctions } from "./library/url.js";
import { type Expr, forEachExpr, identifier, parseRule } from "./syntax.js";

export type Variables = Readonly<Record<string, CelInput>>;

export interface Program {
  readonly usesOldSelf: boolean;
  readonly run: (variables: Variables) => CelResult;
}

let environment: CelEnv | undefined;
const programs = new Map<string, Program | undefined>();
/** The library runs these itself, so they are not among its functions. */
const controlFlow = new Set(["_&&_", "_||_", "_?_:_", "@not_strictly_false"]);

function createEnvironment(): CelEnv {
  const libraries = [
    coreFunctions,
    costFunctions,
    stringFunctions,
    listFunctions,
    regexFunctions,
    networkFunctions,
    urlFunctions,
    quantityFunctions,
    semverFunctions,
    formatFunctions,
  ];
  return cel().celEnv({
    funcs: libraries.flatMap((functions) => functions()),
  });
}

/** Undefined if the expression has syntax or functions that are not known here. */
export function compile(source: string): Program | undefined {
  if (!programs.has(source))
    programs.set(source, compileAfresh(source, (environment ??= createEnvironment())));
  return programs.get(source);
}

function compileAfresh(source: string, env: CelEnv): Program | undefined {
  let expr: Expr;
  try {
    expr = parseRule(source);
  } catch {
    return undefined;
  }
  let usesOldSelf = false;
  let isKnown = true;
  forEachExpr(expr, (part) => {
    if (identifier(part) === "oldSelf") usesOldSelf = true;
    if (part.exprKind.case !== "callExpr") return;
    const { function: name, target } = part.exprKind.value;
    if (!controlFlow.has(name) && !env.funcs.find(name) && !env.funcs.find(`${identifier(target)}.${name}`))
      isKnown = false;
  });
  return isKnown ? { usesOldSelf, run: cel().plan(env, expr) } : undefined;
}
