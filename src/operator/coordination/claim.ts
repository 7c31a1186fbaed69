import { isList, isRecord, parseJson } from "../../base/json.js";
import { objectKey } from "../../schema/content.js";
import type { Ref } from "../../schema/object.js";

/** The objects that one replica may be working on. This is a stored format, and so is the hashing below. */
export interface Claim {
  readonly version: 1;
  /** Goes up with each change, so that a replica can tell its latest claim from an earlier, equal one. */
  readonly revision: number;
  /** It claims the objects that it wins among these Leases. One that is leaving does not list itself. */
  readonly members: readonly string[];
  /** It also claims these, by `objectHash`: it no longer wins them, but their handlers have not ended. */
  readonly finishing: readonly number[];
}

/** A set of objects, by `objectHash`. */
export type Share = (object: number) => boolean;

/** Undefined if it is corrupt, or from a newer crdkit. */
export function parseClaim(text: string | undefined): Claim | undefined {
  const value = parseJson(text ?? "");
  const listOf = (list: unknown, type: string): boolean =>
    isList(list) && list.every((item) => typeof item === type);
  const valid =
    isRecord(value) &&
    value.version === 1 &&
    typeof value.revision === "number" &&
    listOf(value.members, "string") &&
    listOf(value.finishing, "number");
  return valid ? (value as unknown as Claim) : undefined;
}

/** All that a member claims. A claim that cannot be read might cover anything. */
export function claimedBy(member: string, claim: Claim | undefined): Share {
  if (!claim) return () => true;
  const wins = wonBy(member, claim.members);
  const finishing = new Set(claim.finishing);
  return (object) => wins(object) || finishing.has(object);
}

/**
 * Rendezvous hashing: each object goes to the member that scores highest for it. So a member that comes or
 * goes moves only its own objects.
 */
export function wonBy(member: string, members: readonly string[]): Share {
  if (!members.includes(member)) return () => false;
  const own = hash(member);
  const rivals = members.filter((name) => name !== member).map((name) => ({ name, seed: hash(name) }));
  return (object) => {
    const score = mix(object ^ own);
    return rivals.every(({ name, seed }) => (seed === own ? member < name : score > mix(object ^ seed)));
  };
}

/** By name rather than uid, so that a re-created object stays with the replica that handles its namesake. */
export function objectHash(ref: Ref): number {
  return hash(objectKey(ref));
}

/** FNV-1a, mixed so that names which differ only at the end are far apart. */
function hash(text: string): number {
  let value = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) value = Math.imul(value ^ text.charCodeAt(i), 0x01000193);
  return mix(value);
}

/** MurmurHash3's finalizer. Different inputs give different outputs. */
function mix(value: number): number {
  value = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  value = Math.imul(value ^ (value >>> 13), 0xc2b2ae35);
  return (value ^ (value >>> 16)) >>> 0;
}
