import { X509Certificate } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import {
  caBundleOf,
  decodeKeyring,
  encodeKeyring,
  newKeyring,
  renewed,
} from "../../src/webhooks/certificates/keyring.js";
// Its keys were made for this test, and protect nothing.
import { data } from "./fixtures/secret-format-1.json";

const day = 86_400_000;
const terms = { host: "a-webhooks.default.svc", lifetime: 360 * day };
const expiry = (cert: string) => Date.parse(new X509Certificate(cert).validTo);
const base64 = (text: string) => Buffer.from(text).toString("base64");

test("a Secret of format 1 is read, and written back unchanged", () => {
  expect(encodeKeyring(decodeKeyring("a", data)!)).toEqual(data);
});

test("a newer format is left alone, and a damaged Secret may be replaced", () => {
  expect(() => decodeKeyring("ops/a", { ...data, "crdkit-format": base64("2") })).toThrow(
    /ops\/a.*newer crdkit/,
  );
  for (const damage of [{ "next.key": data["current.key"] }, { "current.crt": "" }, { "renew-at": "" }]) {
    expect(decodeKeyring("a", { ...data, ...damage })).toBeUndefined();
  }
});

test("whatever the lifetimes, a renewal comes in time, and either side's bundle trusts the other's certificate", () => {
  const lifetimes = fc.array(fc.integer({ min: 1, max: 3650 }), { minLength: 1, maxLength: 5 });
  const trusts = (keyring: any, cert: string) => Buffer.from(caBundleOf(keyring), "base64").includes(cert);
  fc.assert(
    fc.property(lifetimes, (days) => {
      let keyring = newKeyring(terms, Date.now());
      for (const lifetime of days.map((count) => count * day)) {
        const now = keyring.renewAt;
        expect(renewed(keyring, terms, now - 1)).toBeUndefined();
        expect(expiry(keyring.current.cert)).toBeGreaterThan(now);
        const after = renewed(keyring, { ...terms, lifetime }, now)!;
        expect([trusts(keyring, after.current.cert), trusts(after, keyring.current.cert)]).toEqual([
          true,
          true,
        ]);
        keyring = after;
      }
    }),
    { seed: 7, numRuns: 25 },
  );
});

test("certificates that have all expired, or name another host, are replaced at once", () => {
  const now = Date.now();
  const keyring = newKeyring(terms, now);
  const later = now + 400 * day;
  expect(expiry(renewed(keyring, terms, later)!.current.cert)).toBeGreaterThan(later);
  const moved = renewed(keyring, { ...terms, host: "a-webhooks.ops.svc" }, now)!;
  expect(new X509Certificate(moved.current.cert).subjectAltName).toBe(
    "DNS:a-webhooks.ops.svc, DNS:a-webhooks.default.svc",
  );
  // A replica from before the rename is content with it, and stays trusted meanwhile.
  expect(renewed(moved, terms, now)).toBeUndefined();
  expect(moved.previous).toBe(keyring.current.cert);
});

test("a certificate can expire after 2049", () => {
  const now = Date.UTC(2049, 11, 1);
  expect(expiry(newKeyring(terms, now).current.cert)).toBe(now + terms.lifetime);
});
