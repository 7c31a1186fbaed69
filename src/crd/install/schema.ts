import { isList, isRecord, jsonEqual, own } from "../../base/json.js";
import type { Path, Problem } from "../../schema/problem.js";
import { checkSchema, isKeyword, type Node } from "../structural.js";

const intOrString = "x-kubernetes-int-or-string";
const preserveUnknown = "x-kubernetes-preserve-unknown-fields";
const embedded = "x-kubernetes-embedded-resource";
const listType = "x-kubernetes-list-type";
const listMapKeys = "x-kubernetes-list-map-keys";
const mapType = "x-kubernetes-map-type";

const resourceFields = { apiVersion: "string", kind: "string", metadata: "object" };
const notBesideStatus = [
  ["default", "enum", "minProperties", "maxProperties", "allOf", "anyOf", "oneOf", "not"],
  ["definitions", "patternProperties", listMapKeys, mapType, intOrString, embedded],
].flat();
const notInBranches = /^(type|additionalProperties|default|title|description|nullable|x-kubernetes-.*)$/;

/** Most nodes have no other keywords, and need no closer look. */
const harmless = new Set(["type", "description", "format", "enum", "pattern", "minLength", "maxLength"]);

/** Where a node is. */
interface Place {
  readonly path: Path;
  /** In the `apiVersion`, `kind` or `metadata` of a resource. */
  readonly inIdentity?: boolean;
  /** Why it may have no default. */
  readonly noDefault?: string | undefined;
}

const problem = (path: Path, message: string): Problem => ({ path, rule: "structural", message });

/** Why the server would refuse an `openAPIV3Schema`, its defaults' values and its rules aside. Paths start in it. */
export function structuralProblems(root: Node, hasStatusSubresource: boolean): Problem[] {
  const malformed = firstMalformed(root);
  return malformed
    ? [malformed]
    : [...rootProblems(root, hasStatusSubresource), ...nodeProblems(root, { path: [] })];
}

function firstMalformed(root: Node): Problem | undefined {
  let found: Problem | undefined;
  const ignore = (): void => {};
  const fail = (path: Path, message: string): never => {
    found = problem(path, message);
    throw new Error(message);
  };
  try {
    checkSchema(root, [], { fail, unclear: ignore, warn: ignore, unknown: ignore });
  } catch (error) {
    if (!found) throw error;
  }
  return found;
}

/** Go cannot tell most keywords that are empty from ones that are absent. */
function has(node: Node, keyword: string): boolean {
  const value = node[keyword];
  if (value === undefined || value === null) return false;
  if (["default", "additionalProperties", "items", "not"].includes(keyword)) return true;
  return typeof value === "object" ? Object.keys(value).length > 0 : value !== false && value !== "";
}

const keywordsOf = (node: Node): string[] =>
  Object.keys(node).filter((name) => isKeyword(name) && has(node, name));
const asNode = (value: unknown): Node => (isRecord(value) ? value : {});
const fieldsOf = (node: Node): [string, Node][] =>
  Object.entries(asNode(node.properties)).map(([name, field]) => [name, asNode(field)]);
const fieldOf = (node: Node, name: string): Node | undefined => {
  const field = own(asNode(node.properties), name);
  return field === undefined ? undefined : asNode(field);
};

function branchesOf(node: Node): [Path, Node][] {
  const listed = ["allOf", "anyOf", "oneOf"].flatMap((keyword) =>
    ((node[keyword] ?? []) as unknown[]).map((branch, i): [Path, Node] => [[keyword, i], asNode(branch)]),
  );
  return isRecord(node.not) ? [...listed, [["not"], node.not]] : listed;
}

function* rootProblems(root: Node, hasStatusSubresource: boolean): Iterable<Problem> {
  for (const keyword of ["nullable", "additionalProperties"].filter((name) => has(root, name))) {
    yield problem([keyword], "is not allowed at the root; remove it");
  }
  // Here even an empty list or mapping counts.
  const isWritten = (name: string): boolean => has(root, name) || Boolean(root[name]);
  for (const keyword of hasStatusSubresource ? notBesideStatus.filter(isWritten) : []) {
    yield problem(
      [keyword],
      "is not allowed at the root beside the status subresource; move it to spec, or write a CEL rule",
    );
  }
  const metadata = fieldOf(root, "metadata") ?? {};
  const allowed = ["type", "properties", "default", "example", "externalDocs"];
  const extras = [
    ...keywordsOf(metadata).flatMap((keyword) => (allowed.includes(keyword) ? [] : [[keyword]])),
    ...fieldsOf(metadata).flatMap(([name]) =>
      ["name", "generateName"].includes(name) ? [] : [["properties", name]],
    ),
  ];
  for (const extra of extras) {
    yield problem(
      ["properties", "metadata", ...extra],
      "is not allowed: of the metadata, a CRD may describe only name and generateName",
    );
  }
  // The server checks this for the root's branches only.
  for (const [path, branch] of branchesOf(root)) yield* undeclaredInBranch(branch, root, path);
}

function* undeclaredInBranch(branch: Node, declared: Node | undefined, path: Path): Iterable<Problem> {
  if (!declared) {
    yield problem(path, "constrains what the schema does not declare; declare it outside the branch too");
    return;
  }
  for (const [steps, inner] of branchesOf(branch))
    yield* undeclaredInBranch(inner, declared, [...path, ...steps]);
  if (isRecord(branch.items)) {
    yield* undeclaredInBranch(branch.items, (declared.items ?? undefined) as Node | undefined, [
      ...path,
      "items",
    ]);
  }
  for (const [name, field] of fieldsOf(branch)) {
    yield* undeclaredInBranch(field, fieldOf(declared, name), [...path, "properties", name]);
  }
}

function* nodeProblems(node: Node, place: Place): Iterable<Problem> {
  const { path } = place;
  const isRoot = path.length === 0;
  const isResource = isRoot || node[embedded] === true;
  if (!isRoot && Object.keys(node).every((keyword) => harmless.has(keyword))) return;
  yield* anyNodeProblems(node, path);
  yield* extensionProblems(node, place);
  yield* listProblems(node, path);
  if (place.noDefault && has(node, "default"))
    yield problem([...path, "default"], `is not allowed in ${place.noDefault}; remove it`);
  yield* branchProblems(node, path, true);

  for (const [name, field] of fieldsOf(node)) {
    const at = { ...place, path: [...path, "properties", name] };
    const type = isResource ? own(resourceFields, name) : undefined;
    if (type && field.type !== type) yield problem([...at.path, "type"], `must be ${type}`);
    const noDefault = isRoot ? `the object's own ${name}` : place.noDefault;
    yield* nodeProblems(field, type ? { ...at, inIdentity: true, noDefault } : at);
  }
  if (isRecord(node.items)) yield* nodeProblems(node.items, { ...place, path: [...path, "items"] });
  if (isRecord(node.additionalProperties)) {
    const noDefault = place.inIdentity ? "a map in metadata" : place.noDefault;
    yield* nodeProblems(node.additionalProperties, {
      ...place,
      path: [...path, "additionalProperties"],
      noDefault,
    });
  }
}

/** What holds inside branches too. */
function* anyNodeProblems(node: Node, path: Path): Iterable<Problem> {
  for (const keyword of ["id", "$schema"].filter((name) => has(node, name))) {
    yield problem([...path, keyword], "is not allowed in a CRD; remove it");
  }
  if (node[preserveUnknown] === false) yield problem([...path, preserveUnknown], "must be true, or left out");
  if (has(node, "properties") && has(node, "additionalProperties") && node.additionalProperties !== true) {
    const fix =
      node.additionalProperties === false
        ? "remove it, since unknown fields are dropped anyway"
        : "move the map into a field of its own";
    yield problem([...path, "additionalProperties"], `may not stand beside properties; ${fix}`);
  }
}

function* extensionProblems(node: Node, { path, inIdentity }: Place): Iterable<Problem> {
  for (const [keyword, type] of Object.entries({
    [embedded]: "object",
    [mapType]: "object",
    [listType]: "array",
  })) {
    if (has(node, keyword) && node.type !== type)
      yield problem([...path, keyword], `needs type: ${type}; set that, or remove it`);
  }
  for (const keyword of has(node, intOrString)
    ? [preserveUnknown, embedded].filter((name) => has(node, name))
    : []) {
    yield problem([...path, keyword], `may not stand beside ${intOrString}; remove one`);
  }
  if (!has(node, embedded)) return;
  if (inIdentity) yield problem([...path, embedded], "is not allowed inside metadata; remove it");
  if (has(node, "additionalProperties"))
    yield problem(
      [...path, "additionalProperties"],
      `may not stand beside ${embedded}; use ${preserveUnknown}`,
    );
  if (!has(node, "properties") && !has(node, preserveUnknown))
    yield problem([...path, embedded], `needs properties, or ${preserveUnknown}: true`);
}

function* listProblems(node: Node, path: Path): Iterable<Problem> {
  const type = node[listType];
  const keys = (node[listMapKeys] ?? []) as readonly string[];
  const keysPath = [...path, listMapKeys];
  if (keys.length > 0 && type !== "map")
    yield problem(keysPath, `needs ${listType}: map; set that, or remove it`);
  if ((type !== "map" && type !== "set") || !isRecord(node.items)) return;

  const { items } = node;
  const itemsPath = [...path, "items"];
  if (items.nullable)
    yield problem([...itemsPath, "nullable"], `is not allowed for the items of a ${type} list; remove it`);
  if (type === "set") {
    if (items.type === "object" && items[mapType] !== "atomic") {
      yield problem(
        itemsPath,
        `must be atomic to be in a set; add ${mapType}: atomic, or give the list keys`,
      );
    }
    if (items.type === "array" && (items[listType] ?? "atomic") !== "atomic") {
      yield problem([...itemsPath, listType], "must be atomic for a list in a set");
    }
    return;
  }

  if (keys.length === 0) yield problem(keysPath, "is missing; name the fields that tell the items apart");
  if (items.type !== "object") {
    yield problem([...itemsPath, "type"], "must be object in a list with keys; make the list a set");
    return;
  }
  for (const [index, key] of keys.entries()) {
    const field = fieldOf(items, key);
    const fieldPath = [...itemsPath, "properties", key];
    if (keys.indexOf(key) < index) yield problem([...keysPath, index], "is repeated; name each key once");
    else if (!field) yield problem([...keysPath, index], "must be the name of a field of the items");
    else if (field.type === "object" || field.type === "array")
      yield problem(fieldPath, "is a key of its list, so it must be a string, a number or a boolean");
    else if (field.nullable) yield problem(fieldPath, "is a key of its list, so it may not be nullable");
    else if (!has(field, "default") && !(isList(items.required) && items.required.includes(key))) {
      yield problem(fieldPath, "is a key of its list, so it must be required or have a default");
    }
  }
}

/** `anyOf: [{ type: integer }, { type: string }]`, the one place where a branch may have a type. */
function spellsIntOrString({ anyOf }: Node): boolean {
  const branches = isList(anyOf) ? anyOf.map(asNode) : [];
  const onlyType = (branch: Node): boolean => jsonEqual(keywordsOf(branch), ["type"]);
  return (
    jsonEqual(
      branches.map(({ type }) => type),
      ["integer", "string"],
    ) && branches.every(onlyType)
  );
}

function* branchProblems(
  node: Node,
  path: Path,
  isDeclared: boolean,
  maySpell = isDeclared,
): Iterable<Problem> {
  for (const [steps, branch] of branchesOf(node)) {
    if (steps[0] === "anyOf" && maySpell && spellsIntOrString(node)) continue;
    yield* constraintProblems(branch, [...path, ...steps], isDeclared && jsonEqual(steps, ["allOf", 0]));
  }
}

function* constraintProblems(branch: Node, path: Path, maySpell = false): Iterable<Problem> {
  yield* anyNodeProblems(branch, path);
  for (const keyword of keywordsOf(branch).filter((name) => notInBranches.test(name))) {
    if (keyword === "additionalProperties" && branch[keyword] === false) continue;
    yield problem([...path, keyword], "is not allowed under allOf, anyOf, oneOf or not; move it outside");
  }
  yield* branchProblems(branch, path, false, maySpell);
  if (isRecord(branch.items)) yield* constraintProblems(branch.items, [...path, "items"]);
  for (const [name, field] of fieldsOf(branch)) {
    const fieldPath = [...path, "properties", name];
    if (name === "metadata")
      yield problem(fieldPath, "is not allowed under allOf, anyOf, oneOf or not; write a CEL rule");
    yield* constraintProblems(field, fieldPath);
  }
}
