import type { Part } from "../harness/report.js";
import { corpus, smallCrd } from "./compare.js";
import { tenfold } from "./tenfold.js";
import { typecheck } from "./typecheck.js";

export const generatorParts: readonly Part[] = [corpus, smallCrd, typecheck, tenfold];
