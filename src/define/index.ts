// `crdkit/crd`: CRDs from zod schemas. Only `--crd-module` loads it; an operator has no use for it.
export {
  atomic,
  format,
  immutable,
  keyCount,
  listMap,
  listSet,
  rule,
  type RuleOptions,
} from "./constraints.js";
export { defineCrd, type DefinedCrd } from "./define-crd.js";
export { embed } from "./embed.js";
export {
  anyJson,
  anyResource,
  conditions,
  duration,
  freeForm,
  intOrString,
  quantity,
  timestamp,
} from "./values.js";
