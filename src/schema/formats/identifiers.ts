import { parseAddress } from "./network.js";

export function isBase64(text: string): boolean {
  return text.length % 4 === 0 && /^[A-Za-z\d+/]+={0,2}$/.test(text);
}

export function isUuid(text: string, version?: 3 | 4 | 5): boolean {
  const match = /^[\da-f]{8}-?[\da-f]{4}-?([\da-f])[\da-f]{3}-?([\da-f])[\da-f]{3}-?[\da-f]{12}$/i.exec(text);
  if (!match || version === undefined) return match !== null;
  return match[1] === String(version) && (version === 3 || /[89ab]/i.test(match[2]!));
}

/** A name without dots may have a hyphen in second place only; the last label of any other has letters only. */
export function isHostname(text: string): boolean {
  const labels = text.split(".");
  if (Buffer.byteLength(text) > 255 || labels.some((label) => Buffer.byteLength(label) > 63)) return false;
  if (labels.length === 1) return /^[\d\p{S}\p{L}]-?[\d\p{S}\p{L}]*$/u.test(text);
  return (
    /^\p{L}{2,}$/u.test(labels.pop()!) &&
    labels.every((label) => /^(?!-)[\d\p{S}\p{L}-]+(?<!-)$/u.test(label))
  );
}

const atom = String.raw`[\w!#$%&'*+/=?^\x60{|}~\u0080-\uffff-]+`;
const dotAtom = String.raw`${atom}(\.${atom})*`;
const mailbox = String.raw`[ \t]*(${dotAtom}|"([^"\\\r\n]|\\.)+")@[ \t]*(${dotAtom}|\[(?<ip>[\da-fA-F:.]+)\])`;
const comment = String.raw`[ \t]*(\(([^()]|\([^()]*\))*\)[ \t]*)*`;
const bareAddress = new RegExp(`^${mailbox}${comment}$`);
const namedAddress = new RegExp(String.raw`^([^<>@,;:"\n[\]\\]|"([^"\\]|\\.)*")*<${mailbox}>${comment}$`);

/** One RFC 5322 address: bare, with a display name, or as the only member of a group. */
export function isEmail(text: string): boolean {
  const address = /^[^<>@:]+:([^;]*);[ \t]*$/.exec(text)?.[1] ?? text;
  const groups = (bareAddress.exec(address) ?? namedAddress.exec(address))?.groups;
  return groups !== undefined && (groups.ip === undefined || parseAddress(groups.ip, "strict") !== undefined);
}

function hasChecksum(
  digits: string,
  modulus: number,
  weigh: (digit: number, place: number) => number,
): boolean {
  const values = [...digits].map((digit, place) => weigh(digit === "X" ? 10 : Number(digit), place));
  return values.reduce((sum, value) => sum + value, 0) % modulus === 0;
}

export function isIsbn10(text: string): boolean {
  const digits = text.replace(/[\s-]/g, "");
  return /^\d{9}[\dX]$/.test(digits) && hasChecksum(digits, 11, (digit, place) => digit * (place + 1));
}

export function isIsbn13(text: string): boolean {
  const digits = text.replace(/[\s-]/g, "");
  return /^\d{13}$/.test(digits) && hasChecksum(digits, 10, (digit, place) => digit * (place % 2 ? 3 : 1));
}

const cardIssuers: Readonly<Record<number, RegExp>> = {
  13: /^4/,
  14: /^3(0[0-5]|[68])/,
  15: /^(3[47]|2131|1800)/,
  16: /^(4|5[1-5]|6011|65|35)/,
};

export function isCreditCard(text: string): boolean {
  const digits = text.replace(/\D/g, "");
  const luhn = (digit: number, place: number): number =>
    (digits.length - place) % 2 ? digit : digit * 2 - (digit > 4 ? 9 : 0);
  return cardIssuers[digits.length]?.test(digits) === true && hasChecksum(digits, 10, luhn);
}

export function isRgbColor(text: string): boolean {
  const channels = /^rgb\((.*)\)$/s.exec(text)?.[1]?.split(",");
  return (
    channels?.length === 3 && channels.every((part) => /^\s*(0|[1-9]\d*)\s*$/.test(part) && +part <= 255)
  );
}
