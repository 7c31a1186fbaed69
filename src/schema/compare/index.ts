export type { SchemaChange } from "./change.js";
export { compareSchemas } from "./compare-schemas.js";
