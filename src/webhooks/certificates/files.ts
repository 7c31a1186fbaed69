import { readFile } from "node:fs/promises";
import { createSecureContext } from "node:tls";
import { createPrivateKey, X509Certificate } from "node:crypto";
import type { KeyPair } from "../../base/certificate.js";
import { toError } from "../../base/to-error.js";

/** Rejects unless the files hold a certificate and its key, which they may not while they are being replaced. */
export async function readCertificateFiles(certFile: string, keyFile: string): Promise<KeyPair> {
  try {
    const [cert, key] = await Promise.all([readFile(certFile, "utf8"), readFile(keyFile, "utf8")]);
    if (!belongTogether({ cert, key })) throw new Error("they are not a PEM certificate and its key");
    return { cert, key };
  } catch (cause) {
    throw new Error(`Cannot serve webhooks with ${certFile} and ${keyFile}: ${toError(cause).message}.`, {
      cause,
    });
  }
}

export function belongTogether({ cert, key }: KeyPair): boolean {
  try {
    // The first looks at the whole chain; the second also notices a key of another algorithm.
    createSecureContext({ cert, key });
    return new X509Certificate(cert).checkPrivateKey(createPrivateKey(key));
  } catch {
    return false;
  }
}
