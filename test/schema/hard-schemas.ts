// Schemas that use each keyword where validators most often differ from the API server.

const text = { type: "string" };
const short = { type: "string", maxLength: 40 };
const integer = { type: "integer" };
const object = (properties, more = {}) => ({ type: "object", properties, ...more });
const list = (items, more = {}) => ({ type: "array", items, maxItems: 8, ...more });
const map = (additionalProperties, more = {}) => ({ type: "object", additionalProperties, ...more });
const rules = (...all) => ({
  "x-kubernetes-validations": all.map((rule) => (typeof rule === "string" ? { rule } : rule)),
});
const keyedBy = (...keys) => ({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": keys });
const asSet = { "x-kubernetes-list-type": "set" };
const preserve = { "x-kubernetes-preserve-unknown-fields": true };
const intOrString = { "x-kubernetes-int-or-string": true };
const embedded = { "x-kubernetes-embedded-resource": true };

const scalars = object({
  bounded: { type: "integer", minimum: 1, maximum: 5, exclusiveMaximum: true },
  fractionalBounds: { type: "number", minimum: 0.5, maximum: 2.5, exclusiveMinimum: true },
  negative: { type: "number", minimum: -2.5, maximum: -0.5 },
  even: { type: "integer", multipleOf: 2 },
  tenths: { type: "number", multipleOf: 0.1 },
  small: { type: "integer", format: "int32" },
  float: { type: "number", format: "float" },
  length: { type: "string", minLength: 2, maxLength: 3 },
  caseless: { type: "string", pattern: "(?i)^[[:alpha:]]+\\z" },
  dot: { type: "string", pattern: "^a.$|^\\S+\\s\\S+$" },
  port: { ...intOrString, pattern: "^\\d+%$", minimum: 1 },
  spelledOut: { ...intOrString, anyOf: [integer, text] },
  period: { ...intOrString, format: "duration" },
  time: { type: "string", format: "date-time" },
  bytes: { type: "string", format: "byte" },
  unchecked: { type: "string", format: "invented" },
  nullableChoice: { type: "string", nullable: true, enum: ["a", "b", null] },
  numberChoice: { type: "integer", enum: [301, 302] },
  textChoice: { type: "string", enum: ["1", "P", "true"] },
  fractionChoice: { type: "number", enum: [1, 1.5] },
  constructor: text,
  toString: { type: "integer", default: 1 },
});

const shapes = object({
  closed: { type: "object" },
  open: { type: "object", ...preserve },
  any: preserve,
  partlyOpen: object({ known: object({ a: text }) }, preserve),
  untyped: { ...preserve, properties: { a: integer }, required: ["a"] },
  openItems: list(object({ a: object({ b: text }) }), preserve),
  anyValues: map(true),
  noValues: map(false),
  counted: map(text, { minProperties: 1, maxProperties: 2 }),
  defaultedValues: map({ type: "integer", default: 1 }),
  nullableValues: map({ type: "string", nullable: true }),
  defaultedItems: list({ type: "string", default: "a" }, asSet),
  nullableItems: list({ type: "integer", nullable: true }, { minItems: 1 }),
  objectSet: list(object({ a: integer }, { "x-kubernetes-map-type": "atomic" }), asSet),
  ports: list(
    object(
      {
        port: { type: "integer", maximum: 3 },
        protocol: { type: "string", default: "TCP", enum: ["TCP", "UDP"] },
        name: { type: "string", minLength: 2 },
      },
      { required: ["port"] },
    ),
    keyedBy("port", "protocol"),
  ),
  nestedDefault: object(
    { a: { type: "string", default: "a" }, b: { type: "string", nullable: true, default: "b" } },
    { default: { a: "c" }, required: ["a"] },
  ),
  resource: { type: "object", ...embedded, ...preserve },
  typedResource: object({ spec: object({ a: integer }) }, embedded),
});

const logic = object({
  one: object(
    { a: text, b: text, c: { type: "integer", minimum: 2 } },
    { oneOf: [{ required: ["a"] }, { required: ["b"] }] },
  ),
  atMostOne: object(
    { a: text, b: text },
    {
      oneOf: [
        { not: { anyOf: [{ required: ["a"] }, { required: ["b"] }] } },
        { required: ["a"] },
        { required: ["b"] },
      ],
    },
  ),
  afterDefaults: object(
    { a: { type: "string", default: "a" }, b: text },
    { oneOf: [{ required: ["a"] }, { required: ["b"] }] },
  ),
  any: object(
    { type: { type: "string", enum: ["ip", "name"] }, value: text, note: text },
    {
      anyOf: [
        { properties: { type: { enum: ["ip"] }, value: { format: "ipv4" } } },
        { properties: { type: { not: { enum: ["ip"] } } } },
      ],
    },
  ),
  all: { type: "string", allOf: [{ minLength: 2 }, { pattern: "^[a-z]" }] },
  allFields: object({ a: text, b: text }, { allOf: [{ properties: { a: { minLength: 2 } } }] }),
  notBoth: object({ a: text, b: text }, { not: { required: ["a", "b"] } }),
  items: list(integer, { anyOf: [{ items: { maximum: 3 } }, { maxItems: 1 }] }),
  nullable: { type: "string", nullable: true, anyOf: [{ minLength: 3 }, { enum: ["a"] }] },
});

const cel = object({
  range: object(
    { min: integer, max: { type: "number" } },
    rules({ rule: "self.min <= self.max", fieldPath: ".min" }),
  ),
  escaped: object(
    { "a-b": integer, namespace: integer, "c.d/e": integer, f__g: integer },
    rules(
      "!has(self.a__dash__b) || self.a__dash__b > 1",
      "!has(self.__namespace__) || self.__namespace__ > 1",
      "self.?c__dot__d__slash__e.orValue(2) > 1",
      "self.?f__underscores__g.orValue(2) > 1",
    ),
  ),
  nullable: object({ a: { ...short, nullable: true } }, rules("has(self.a)")),
  nullValues: map(
    { ...short, nullable: true },
    { maxProperties: 8, ...rules("self.all(k, k in self)", "!('web' in self)") },
  ),
  port: { ...intOrString, ...rules("type(self) == string ? self.endsWith('%') : self < 5") },
  onlyNumbers: { ...intOrString, ...rules("self >= 1") },
  timeout: { type: "string", format: "duration", ...rules("self >= duration('1m')") },
  since: { type: "string", format: "date-time", ...rules("self > timestamp('2000-01-01T00:00:00Z')") },
  day: { type: "string", format: "date", ...rules("self.getDayOfWeek() != 4") },
  key: { type: "string", format: "byte", maxLength: 40, ...rules("size(self) >= 2") },
  present: object(
    { key: { type: "string", format: "byte" }, all: list(integer) },
    rules("has(self.key) || has(self.all)"),
  ),
  ratio: { type: "number", ...rules("self / 2.0 < 1.3") },
  quotient: { type: "integer", ...rules("6 / self >= 1") },
  first: list(integer, rules("self[0] > 1")),
  resource: {
    type: "object",
    ...embedded,
    ...preserve,
    ...rules("self.kind == 'ConfigMap' && self.metadata.name != 'a'"),
  },
});

const transitions = object({
  fixed: { ...short, ...rules("self == oldSelf") },
  growing: { type: "integer", ...rules("self >= oldSelf") },
  fixedSet: list(short, { ...asSet, ...rules("self == oldSelf") }),
  fixedList: list(short, rules("self == oldSelf")),
  fixedTime: { type: "string", format: "date-time", ...rules("self == oldSelf") },
  fixedOpen: object(
    { a: integer, n: { ...short, nullable: true } },
    { ...preserve, ...rules("self == oldSelf") },
  ),
  union: list(integer, { ...asSet, ...rules("size(oldSelf + self) == size(self)") }),
  members: list(
    object(
      { name: short, rank: { type: "integer", ...rules("self >= oldSelf", "self != 3") } },
      { required: ["name"] },
    ),
    keyedBy("name"),
  ),
  fixedMembers: list(object({ name: short, rank: integer }, { required: ["name"] }), {
    ...keyedBy("name"),
    ...rules("self == oldSelf"),
  }),
  entries: map({ type: "integer", ...rules("self == oldSelf") }, { maxProperties: 8 }),
  startsLow: { type: "integer", ...rules({ rule: "oldSelf.hasValue() || self < 4", optionalOldSelf: true }) },
  keepsName: object(
    { name: short },
    rules({ rule: "!oldSelf.?name.hasValue() || has(self.name)", optionalOldSelf: true }),
  ),
  unordered: list(object({ n: { type: "integer", ...rules("self != 2") } })),
});

const both = (part, more = {}) => object({ spec: part, status: part }, more);

export const hardSchemas = {
  Scalar: both(scalars),
  Shape: both(shapes),
  Logic: both(logic),
  Rule: both(cel),
  Transition: both(transitions),
  Root: object(
    {
      metadata: object({ name: { type: "string", maxLength: 12 } }),
      spec: object({
        replicas: integer,
        turn: { type: "integer", ...rules("self != 7 || self != oldSelf") },
      }),
      status: object({ ready: { type: "integer", default: 0 } }, { default: {} }),
    },
    {
      required: ["spec"],
      ...rules(
        "!has(self.status) || self.status.ready <= self.spec.?replicas.orValue(5)",
        "self.metadata.name != 'a'",
      ),
    },
  ),
  Open: { type: "object", ...preserve },
};
