import type { CelInput } from "@bufbuild/cel";
import { isDate } from "../formats/time.js";
import { fail } from "./errors.js";

const billion = 1_000_000_000n;
const rfc3339 =
  /^(.{10})T([01]?\d|2[0-3]):([0-5]\d):([0-5]\d)(?:[.,](\d+))?(?:Z|([+-])([01]\d|2[0-4]):([0-5]\d|60))$/;

/** The CEL library takes times as protobuf messages, which are plain data. */
function message(name: string, seconds: bigint, nanos: number): CelInput {
  return { $typeName: `google.protobuf.${name}`, seconds, nanos };
}

export function duration(nanoseconds: bigint): CelInput {
  return message("Duration", nanoseconds / billion, Number(nanoseconds % billion));
}

/** From RFC 3339 text, or from seconds since 1970. */
export function timestamp(time: string | bigint): CelInput {
  if (typeof time === "bigint") return message("Timestamp", time, 0);
  const [, date = "", hour, minute, second, fraction = "", sign, zoneHours = 0, zoneMinutes = 0] =
    rfc3339.exec(time) ?? [];
  if (!isDate(date)) fail("a time is not in RFC 3339 form");
  const offset = (sign === "-" ? -1 : 1) * (Number(zoneHours) * 60 + Number(zoneMinutes));
  const seconds =
    Date.parse(date) / 1000 + (Number(hour) * 60 + Number(minute) - offset) * 60 + Number(second);
  return message("Timestamp", BigInt(seconds), Number(fraction.slice(0, 9).padEnd(9, "0")));
}

/** The nanoseconds of a timestamp or a duration; undefined for any other value. */
export function nanosecondsOf(value: unknown): bigint | undefined {
  const time = (value as { message?: { seconds: bigint; nanos: number } } | null)?.message;
  return time && time.seconds * billion + BigInt(time.nanos);
}
