import { own } from "../base/json.js";

/** Every entry must hold. Text: has this value. A list: has one of these. `true`: is present. `false`: is absent. */
export type LabelFilter = Readonly<Record<string, string | readonly string[] | boolean>>;

export function matchesLabels(
  filter: LabelFilter | undefined,
  labels: Readonly<Record<string, string>> | undefined,
): boolean {
  return Object.entries(filter ?? {}).every(([key, wanted]) => {
    const value = own(labels, key);
    if (typeof wanted === "boolean") return wanted === (value !== undefined);
    return value !== undefined && (typeof wanted === "string" ? value === wanted : wanted.includes(value));
  });
}

/** The filter in the API server's selector syntax. Equal filters give equal text; an empty one gives "". */
export function labelSelector(filter: LabelFilter | undefined): string {
  const keys = Object.keys(filter ?? {}).sort();
  return keys.map((key) => requirement(key, filter![key]!)).join(",");
}

const labelKey = /^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?\/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/;
const labelValue = /^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$/;
const labelRule = 'at most 63 letters, digits, "-", "_" and ".", with a letter or digit at each end';

// Selectors have no quoting, so text that no label can hold is refused rather than read as syntax.
function requirement(key: string, wanted: LabelFilter[string]): string {
  if (!labelKey.test(key)) {
    throw new TypeError(
      `${JSON.stringify(key)} is not a label key. Use an optional DNS prefix, and ${labelRule}.`,
    );
  }
  if (typeof wanted === "boolean") return wanted ? key : `!${key}`;
  const values = [wanted].flat().sort();
  for (const value of values) {
    if (typeof value !== "string" || !labelValue.test(value)) {
      throw new TypeError(`Label ${key}: ${JSON.stringify(value)} is not a label value. Use ${labelRule}.`);
    }
  }
  // The server reads `in ()` as "is empty", whereas one of nothing matches nothing.
  if (values.length === 0) return `${key},!${key}`;
  return values.length === 1 ? `${key}=${values[0]}` : `${key} in (${values.join(",")})`;
}
