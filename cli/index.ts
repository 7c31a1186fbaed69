// `crdkit/codegen`: the commands as functions. They print nothing, and throw an InputError on bad input.
export { check, type CheckOptions } from "../codegen/check/check.js";
export { diff, type DiffOptions } from "./diff.js";
export type { BaselineOptions } from "../codegen/check/baseline.js";
export type { InputOptions } from "../codegen/check/options.js";
export type { Finding, Report } from "../codegen/check/findings.js";
export { validate, type ValidateOptions } from "../codegen/check/validate.js";
export { manifests, type ManifestsOptions } from "./deploy/manifests.js";
export { release, type ReleasedObject, type ReleaseOptions } from "./deploy/release.js";
export { InputError } from "../src/base/input-error.js";
export { generate, type GenerateOptions, type GenerateResult } from "../codegen/output/generate.js";
export { init, type InitOptions, type InitResult } from "./scaffold/init.js";
