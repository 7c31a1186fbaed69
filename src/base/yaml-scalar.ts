export type Scalar = string | number | boolean | null;

const spellings: readonly (readonly [Scalar, string])[] = [
  [true, "y Y yes Yes YES true True TRUE on On ON"],
  [false, "n N no No NO false False FALSE off Off OFF"],
  [null, " ~ null Null NULL"],
  [Infinity, ".inf .Inf .INF +.inf +.Inf +.INF"],
  [-Infinity, "-.inf -.Inf -.INF"],
  [NaN, ".nan .NaN .NAN"],
];
const words = new Map(spellings.flatMap(([value, list]) => list.split(" ").map((word) => [word, value])));

/**
 * What kubectl makes of an unquoted scalar. It is close to YAML 1.1 (`on` is true, `0755` is octal),
 * but dates, `12:30` and `=` stay text.
 */
export function plainScalar(text: string): Scalar {
  const word = words.get(text);
  if (word !== undefined) return word;
  if (!/^[-+.\d]/.test(text)) return text;

  const digits = text.replaceAll("_", "").replace(/^[-+]/, "");
  if (!/^(0x[\da-f]+|0o[0-7]+|0b[01]+|(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?)$/i.test(digits)) return text;
  const size = /^0[0-7]+$/.test(digits) ? parseInt(digits, 8) : Number(digits);
  if (!Number.isFinite(size)) return text;
  return text.startsWith("-") && size !== 0 ? -size : size;
}

/** A scalar with an explicit tag. Tags that kubectl does not know leave the text as it is. */
export function taggedScalar(tag: string, text: string): Scalar {
  if (tag === "!!binary") return Buffer.from(text, "base64").toString();
  return ["!!int", "!!float", "!!bool", "!!null"].includes(tag) ? plainScalar(text) : text;
}
