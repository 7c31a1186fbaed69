import { own } from "../../base/json.js";
import {
  isBase64,
  isCreditCard,
  isEmail,
  isHostname,
  isIsbn10,
  isIsbn13,
  isRgbColor,
  isUuid,
} from "./identifiers.js";
import { isMac, parseAddress, parseNetwork } from "./network.js";
import { isDate, isDateTime, parseDuration } from "./time.js";
import { parseRequestUri } from "./url.js";

export interface Format {
  readonly test: (text: string) => boolean;
  /** Completes "must be …". */
  readonly expected: string;
}

const encodeIt = 'pass a Uint8Array, or encode it with Buffer.from(text).toString("base64")';

const formats: Readonly<Record<string, Format>> = {
  byte: { test: isBase64, expected: `base64 (padded, on one line, not empty): ${encodeIt}` },
  date: { test: isDate, expected: "a date such as 2030-01-31" },
  datetime: {
    test: isDateTime,
    expected: "a date-time with a zone, such as 2030-01-31T12:00:00Z: pass a Date, or use toISOString()",
  },
  duration: {
    test: (text) => parseDuration(text) !== undefined,
    expected: "a duration with units, such as 1h30m",
  },
  uri: {
    test: (text) => parseRequestUri(text) !== undefined,
    expected: "an absolute URI or path, such as https://example.com/a or /a",
  },
  email: { test: isEmail, expected: "an email address" },
  hostname: { test: isHostname, expected: "a host name such as api.example.com" },
  ipv4: {
    test: (text) => text.includes(".") && !!parseAddress(text, "leading zeros"),
    expected: "an IPv4 address such as 192.0.2.1",
  },
  ipv6: {
    test: (text) => parseAddress(text, "strict")?.bits === 128,
    expected: "an IPv6 address such as 2001:db8::1",
  },
  cidr: {
    test: (text) => !!parseNetwork(text, "leading zeros"),
    expected: "a CIDR range such as 192.0.2.0/24",
  },
  mac: { test: isMac, expected: "a MAC address such as 00:00:5e:00:53:01" },
  uuid: { test: (text) => isUuid(text), expected: "a UUID" },
  uuid3: { test: (text) => isUuid(text, 3), expected: "a version 3 UUID" },
  uuid4: { test: (text) => isUuid(text, 4), expected: "a version 4 UUID" },
  uuid5: { test: (text) => isUuid(text, 5), expected: "a version 5 UUID" },
  bsonobjectid: {
    test: (text) => /^[\da-f]{24}$/i.test(text),
    expected: "a BSON object id of 24 hex digits",
  },
  isbn: { test: (text) => isIsbn10(text) || isIsbn13(text), expected: "an ISBN" },
  isbn10: { test: isIsbn10, expected: "an ISBN-10" },
  isbn13: { test: isIsbn13, expected: "an ISBN-13" },
  creditcard: { test: isCreditCard, expected: "a credit card number" },
  ssn: {
    test: (text) => /^\d{3}[- ]\d\d[- ]\d{4}$/.test(text),
    expected: "a social security number such as 000-00-0000",
  },
  hexcolor: { test: (text) => /^#?([\da-f]{3}){1,2}$/i.test(text), expected: "a colour such as #00ff80" },
  rgbcolor: { test: isRgbColor, expected: "a colour such as rgb(0,255,128)" },
};

/** Not formats of Kubernetes, but how Go decodes the bytes and times of built-in kinds. */
const goFormats: Readonly<Record<string, Format>> = {
  "go:byte": {
    test: (text) => /^[\r\n]*$/.test(text) || isBase64(text.replace(/[\r\n]/g, "")),
    expected: `base64: ${encodeIt}`,
  },
  "go:date-time": formats.datetime!,
};

/** By an oversight, the server lets any list stand in for a string that has a format which it knows. */
export function admitsLists(name = ""): boolean {
  return name === "password" || Object.hasOwn(formats, name.replaceAll("-", ""));
}

/** The string format of this name, if the server checks it. It ignores all others, and hyphens in the name. */
export function checkedFormat(name = ""): Format | undefined {
  return own(formats, name.replaceAll("-", "")) ?? own(goFormats, name);
}
