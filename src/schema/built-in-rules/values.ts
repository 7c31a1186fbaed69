import { own } from "../../base/json.js";
import { parseAddress, parseNetwork } from "../formats/network.js";
import { billion, parseQuantity } from "../formats/quantity.js";
import * as names from "../metadata/names.js";
import { at, atLeast, before, between, each, keysMatching, matching, oneOf, type Rule } from "./rule.js";

export const label = matching(names.dnsLabel);
export const subdomain = matching(names.dnsSubdomain);
export const qualifiedName = matching(names.qualifiedName);
export const labelValue = matching(names.labelValue);
export const pathSegment = matching(names.pathSegment);
export const serviceName: Rule = [before(36, matching(names.letterFirstDnsLabel)), label];
export const count = atLeast(0);

export const labels: Rule = [keysMatching(names.qualifiedName), each(labelValue)];

export const annotations: Rule = [
  keysMatching({ ...names.qualifiedName, test: (key) => names.qualifiedName.test(key.toLowerCase()) }),
  (entries: Readonly<Record<string, string>>): Rule =>
    Buffer.byteLength(Object.entries(entries).flat().join("")) > 256 * 1024 &&
    "must have at most 262144 bytes in all keys and values together",
];

/** A key of a ConfigMap or a Secret. */
export const dataKey: names.NameRule = {
  test: (key) => /^(?!\.$|\.\.)[\w.-]{1,253}$/.test(key),
  expected: 'at most 253 letters, digits, "-", "_" and ".", and neither be "." nor start with ".."',
};

export const portNumber = between(1, 65535);
export const optionalPort: Rule = (port: number) => port !== 0 && portNumber;
export const portName = matching({
  test: (name) =>
    name.length <= 15 && names.dnsLabel.test(name) && /[a-z]/.test(name) && !name.includes("--"),
  expected:
    'a port\'s name: at most 15 lower-case letters, digits and single "-" between them, with a letter',
});
export const portNumberOrName: Rule = (port: number | string) => {
  if (typeof port === "number") return portNumber;
  return /^\d+$/.test(port) ? "must be a number or a port's name: remove the quotes" : portName;
};

export const isAddress = (text: string): boolean => parseAddress(text, "leading zeros") !== undefined;
export const address = matching({ test: isAddress, expected: "an IP address such as 192.0.2.1" });
export const routableAddress: Rule = [
  address,
  (text: string): Rule =>
    /^(0\.0\.0\.0$|127\.|169\.254\.|224\.0\.0\.|::1?$|fe80:)/.test(text) &&
    "must not be an unspecified, loopback or link-local address",
];
export const network = matching({
  test: (text) => parseNetwork(text, "leading zeros") !== undefined,
  expected: "a CIDR range such as 192.0.2.0/24",
});

export const noBacksteps: Rule = (path: string) => path.split("/").includes("..") && 'must not contain ".."';
export const relativePath: Rule = (path: string) =>
  path.startsWith("/") ? "must be a relative path" : noBacksteps;

export type Quantity = string | number;
export type Quantities = Readonly<Record<string, Quantity>>;

/** In thousandths and rounded up, as the server stores resources. NaN, which fails every comparison, if unknown. */
export function amount(quantity: Quantity | undefined): number {
  if (quantity === undefined || /e[+-]?\d{3}|\d{100}/i.test(String(quantity))) return NaN;
  const nanos = parseQuantity(String(quantity).trim())?.nanos;
  return nanos === undefined
    ? NaN
    : Math.sign(Number(nanos)) * Math.ceil(Math.abs(Number(nanos)) / nanosPerUnit);
}
const nanosPerUnit = Number(billion / 1000n);

export const notNegative: Rule = (quantity: Quantity) => amount(quantity) < 0 && "must not be negative";
export const positive: Rule = (quantity: Quantity) => amount(quantity) <= 0 && "must be more than 0";

/** As in `maxSurge`. */
export const countOrPercent: Rule = (value: number | string) =>
  typeof value === "number"
    ? count
    : !/^\d+%$/.test(value) && 'must be a number without quotes, or a percentage such as "25%"';
export const countOrShare: Rule = [
  countOrPercent,
  (value: number | string): Rule =>
    typeof value === "string" && parseInt(value) > 100 && "must be at most 100%",
];
export const isZero = (value: number | string): boolean => /^0+%?$/.test(String(value));

export interface Requirement {
  readonly key?: string;
  readonly operator?: string;
  readonly values?: readonly string[];
}

export interface Selector {
  readonly matchLabels?: Readonly<Record<string, string>>;
  readonly matchExpressions?: readonly Requirement[];
}

export const valuesSuitOperator: Rule = ({ operator = "", values = [] }: Requirement) => {
  const complaint =
    (/^(In|NotIn)$/.test(operator) && values.length === 0 && "is required") ||
    (/^(Exists|DoesNotExist)$/.test(operator) && values.length > 0 && "must not be set") ||
    (/^(Gt|Lt)$/.test(operator) && values.length !== 1 && "must have exactly one item");
  return complaint && at(["values"], `${complaint} when operator is ${operator}`);
};

export const selector: Rule = {
  matchLabels: labels,
  matchExpressions: each(valuesSuitOperator, {
    "key!": qualifiedName,
    "operator!": oneOf("In", "NotIn", "Exists", "DoesNotExist"),
    values: each(labelValue),
  }),
};

export const nodeSelectorTerm: Rule = {
  matchExpressions: each(valuesSuitOperator, { "key! operator!": undefined, key: qualifiedName }),
  matchFields: each({
    "key!": oneOf("metadata.name"),
    "operator!": oneOf("In", "NotIn"),
    "values!": (values: readonly string[]) => (values.length > 1 ? "must have one item" : each(subdomain)),
  }),
};
export const nodeSelector: Rule = {
  "nodeSelectorTerms!": each(
    nodeSelectorTerm,
    (_, { minor }) => minor >= 33 && { matchExpressions: each({ values: each(labelValue) }) },
  ),
};

/** The label keys for which a selector does not select an object. */
export function unmatchedKeys(
  { matchLabels = {}, matchExpressions = [] }: Selector,
  given: Readonly<Record<string, string>> = {},
): string[] {
  const equalities = Object.entries(matchLabels).map(([key, value]) => ({
    key,
    operator: "In",
    values: [value],
  }));
  return [...equalities, ...matchExpressions].flatMap(({ key = "", operator = "", values = [] }) => {
    const value = own(given, key);
    const isFound = value !== undefined && (!operator.endsWith("In") || values.includes(value));
    return isFound === operator.includes("Not") ? [key] : [];
  });
}
