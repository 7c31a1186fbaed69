import { hash } from "node:crypto";
import { canonicalJson } from "../base/json.js";

/** Digests are stored, so this never changes. The uid keeps equal Secrets from having equal digests. */
export function digest(uid: string, value: unknown): string {
  return Buffer.from(hash("sha256", uid + canonicalJson(value)), "hex").toString("base64url", 0, 16);
}
