// The only module that generated code imports. What it exports never changes, so old output keeps working.
export { Resource, type ResourceClass } from "./handlers/resource.js";
export type { Descriptor } from "./schema/kind.js";
export type { ClusterMeta, ObjectMeta } from "./schema/object.js";
export type { Schema } from "./schema/schema.js";
export { ConditionsBuilder, StatusBuilder } from "./schema/status/builder.js";
export type { Exact, FieldValue } from "./schema/status/result.js";
