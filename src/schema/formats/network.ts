export interface Address {
  readonly bits: 32 | 128;
  readonly value: bigint;
}

export interface Network {
  readonly address: Address;
  readonly prefixLength: number;
}

/** Schema formats let numbers have leading zeros; CEL's functions do not. */
type Zeros = "leading zeros" | "strict";

function decimal(text: string, max: number, zeros: Zeros): number | undefined {
  const form = zeros === "strict" ? /^(0|[1-9]\d*)$/ : /^\d+$/;
  return form.test(text) && Number(text) <= max ? Number(text) : undefined;
}

function parseV4(text: string, zeros: Zeros): bigint | undefined {
  const octets = text.split(".").map((part) => decimal(part, 255, zeros));
  if (octets.length !== 4 || octets.includes(undefined)) return undefined;
  return octets.reduce((value, octet) => (value << 8n) | BigInt(octet!), 0n);
}

function parseV6(text: string, zeros: Zeros): bigint | undefined {
  const lastGroup = text.lastIndexOf(":") + 1;
  if (text.includes(".")) {
    const tail = parseV4(text.slice(lastGroup), zeros);
    if (tail === undefined) return undefined;
    text = `${text.slice(0, lastGroup)}${(tail >> 16n).toString(16)}:${(tail & 0xffffn).toString(16)}`;
  }
  const [left = [], right, ...extra] = text.split("::").map((half) => (half === "" ? [] : half.split(":")));
  const omitted = 8 - left.length - (right?.length ?? 0);
  if (extra.length > 0 || (right ? omitted < 1 : omitted !== 0)) return undefined;
  const groups = [...left, ...Array<string>(omitted).fill("0"), ...(right ?? [])];
  const form = zeros === "strict" ? /^[\da-f]{1,4}$/i : /^0*[\da-f]{1,4}$/i;
  if (!groups.every((group) => form.test(group))) return undefined;
  return groups.reduce((value, group) => (value << 16n) | BigInt(`0x${group}`), 0n);
}

export function parseAddress(text: string, zeros: Zeros): Address | undefined {
  const bits = text.includes(":") ? 128 : 32;
  const value = bits === 128 ? parseV6(text, zeros) : parseV4(text, zeros);
  return value === undefined ? undefined : { bits, value };
}

export function parseNetwork(text: string, zeros: Zeros): Network | undefined {
  const [host = "", length = "", ...extra] = text.split("/");
  const address = parseAddress(host, zeros);
  if (!address || extra.length > 0) return undefined;
  const prefixLength = decimal(length, address.bits, zeros);
  return prefixLength === undefined ? undefined : { address, prefixLength };
}

/** Six, eight or twenty octets, in pairs split by `:` or `-`, or in fours split by `.`. */
export function isMac(text: string): boolean {
  const grouped = /^[\da-f]{2}([:-])[\da-f]{2}(\1[\da-f]{2})*$|^[\da-f]{4}(\.[\da-f]{4})+$/i.test(text);
  return grouped && [12, 16, 40].includes(text.replace(/[:.-]/g, "").length);
}
