// Self-managed certificates, and how their Secret stores them. Nothing here does I/O.
import { randomBytes, X509Certificate } from "node:crypto";
import { selfSignedCertificate, type KeyPair } from "../../base/certificate.js";
import { belongTogether } from "./files.js";

/**
 * The API server trusts all three certificates. `next` has been trusted for a whole period by the time that any
 * replica serves it, and `previous` stays trusted for one more, so replicas need not change over together.
 */
export interface Keyring {
  readonly previous: string | undefined;
  readonly current: KeyPair;
  readonly next: KeyPair;
  /** When `next` becomes `current`, in epoch milliseconds. */
  readonly renewAt: number;
}

export interface Terms {
  /** The name that the API server expects. */
  readonly host: string;
  readonly lifetime: number;
}

type SecretData = Readonly<Record<string, string>>;

const formatVersion = "1";

/** How many of a Service's earlier names the certificates keep. */
const mostFormerHosts = 4;

export function newKeyring(terms: Terms, now: number): Keyring {
  return keyring(undefined, issue(terms, now), terms, now);
}

/** The keyring to store in place of this one, or undefined if it can stay. */
export function renewed({ current, next, renewAt }: Keyring, terms: Terms, now: number): Keyring | undefined {
  if (now < renewAt && serves(current, terms, now)) return undefined;
  return keyring(current.cert, serves(next, terms, now) ? next : issue(terms, now, current), terms, now);
}

export function serves({ cert }: KeyPair, { host }: Terms, now: number): boolean {
  return expiry(cert) > now && new X509Certificate(cert).checkHost(host) !== undefined;
}

/** As the `caBundle` field takes it. */
export function caBundleOf({ previous = "", current, next }: Keyring): string {
  return Buffer.from(previous + current.cert + next.cert).toString("base64");
}

function keyring(previous: string | undefined, current: KeyPair, terms: Terms, now: number): Keyring {
  // `current` has less left than usual if the operator was down, or the lifetime has been raised.
  const period = Math.min(terms.lifetime / 3, (expiry(current.cert) - now) / 2);
  return { previous, current, next: issue(terms, now, current), renewAt: now + Math.floor(period) };
}

/** It keeps its predecessor's names, or replicas from before a rename of the Service would replace it in turn. */
function issue({ host, lifetime }: Terms, now: number, predecessor?: KeyPair): KeyPair {
  const names = (predecessor && new X509Certificate(predecessor.cert).subjectAltName) ?? "";
  const former = [...names.matchAll(/DNS:([\w.-]+)/g)]
    .map(([, name]) => name!)
    .filter((name) => name !== host);
  const hosts = [host, ...former.slice(0, mostFormerHosts)];
  // Some clients pick from a bundle by subject, so no two are alike.
  return selfSignedCertificate(`crdkit webhooks ${randomBytes(6).toString("hex")}`, hosts, now + lifetime);
}

function expiry(cert: string): number {
  return Date.parse(new X509Certificate(cert).validTo);
}

/** A merge patch of the Secret's `data`. */
export function encodeKeyring({ previous, current, next, renewAt }: Keyring): Record<string, string | null> {
  const entries = Object.entries({
    "crdkit-format": formatVersion,
    "renew-at": new Date(renewAt).toISOString(),
    "previous.crt": previous,
    "current.crt": current.cert,
    "current.key": current.key,
    "next.crt": next.cert,
    "next.key": next.key,
  });
  return Object.fromEntries(
    entries.map(([key, text]) => [key, text ? Buffer.from(text).toString("base64") : null]),
  );
}

/** Undefined if the data is empty or damaged, and so may be replaced. Throws for data that must be left alone. */
export function decodeKeyring(secret: string, data: SecretData = {}): Keyring | undefined {
  if (Object.keys(data).length === 0) return undefined;
  const text = (key: string): string => Buffer.from(data[key] ?? "", "base64").toString();
  if (text("crdkit-format") !== formatVersion) {
    throw new Error(
      `the Secret ${secret} was written by something else, or by a newer crdkit. ` +
        "Delete it, or mount it and name its folder in CRDKIT_WEBHOOK_CERT_DIR",
    );
  }
  const pair = (name: string): KeyPair => ({ cert: text(`${name}.crt`), key: text(`${name}.key`) });
  const [current, next, renewAt] = [pair("current"), pair("next"), Date.parse(text("renew-at"))];
  if (!belongTogether(current) || !belongTogether(next) || Number.isNaN(renewAt)) return undefined;
  return { previous: text("previous.crt") || undefined, current, next, renewAt };
}
