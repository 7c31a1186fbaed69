import "reflect-metadata";
import { createPrivateKey, webcrypto } from "node:crypto";
import * as x509 from "@peculiar/x509";
import { PermanentError } from "crdkit";

const algorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const day = 86_400_000;
const longestLife = 90 * day;

export interface SigningRequest {
  /** A PEM-encoded CSR, in base64. */
  readonly request: string;
  /** As Go writes it, such as `2160h0m0s`. */
  readonly duration?: string;
  readonly isCA?: boolean;
  readonly usages?: readonly string[];
}

/** A certificate authority with a P-256 key, for TLS servers and clients. */
export class Authority {
  private constructor(
    private readonly certificate: x509.X509Certificate,
    private readonly key: webcrypto.CryptoKey,
  ) {}

  static async fromPem(certificate: string, key: string): Promise<Authority> {
    const pkcs8 = createPrivateKey(key).export({ type: "pkcs8", format: "der" });
    const imported = await webcrypto.subtle.importKey("pkcs8", pkcs8, algorithm, false, ["sign"]);
    return new Authority(new x509.X509Certificate(certificate), imported);
  }

  /** A new self-signed authority, whose key lives only in this process. */
  static async generate(): Promise<Authority> {
    const keys = await webcrypto.subtle.generateKey(algorithm, false, ["sign", "verify"]);
    const certificate = await x509.X509CertificateGenerator.createSelfSigned({
      name: "CN=Example CA",
      keys,
      signingAlgorithm: algorithm,
      notAfter: new Date(Date.now() + 365 * day),
      extensions: [
        new x509.BasicConstraintsExtension(true, 0, true),
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
        await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
      ],
    });
    return new Authority(certificate, keys.privateKey);
  }

  get pemBytes(): Uint8Array {
    return pemBytes(this.certificate);
  }

  /** @throws PermanentError if the request is one that this authority will never sign. */
  async sign({ request, duration, isCA, usages = [] }: SigningRequest): Promise<Uint8Array> {
    if (isCA) throw new PermanentError("this issuer does not sign CA certificates");
    const csr = await parseCsr(request);
    const purposes = [
      ...(usages.includes("server auth") ? [x509.ExtendedKeyUsage.serverAuth] : []),
      ...(usages.includes("client auth") ? [x509.ExtendedKeyUsage.clientAuth] : []),
    ];
    const certificate = await x509.X509CertificateGenerator.create({
      subject: csr.subjectName,
      issuer: this.certificate.subjectName,
      publicKey: csr.publicKey,
      signingKey: this.key,
      signingAlgorithm: algorithm,
      notAfter: new Date(Math.min(Date.now() + lifeOf(duration), this.certificate.notAfter.getTime())),
      extensions: [
        // Only the names are taken from the CSR: its other extensions could grant it anything.
        ...csr.extensions.filter((extension) => extension instanceof x509.SubjectAlternativeNameExtension),
        ...(purposes.length > 0 ? [new x509.ExtendedKeyUsageExtension(purposes)] : []),
        new x509.BasicConstraintsExtension(false, undefined, true),
        await x509.AuthorityKeyIdentifierExtension.create(this.certificate.publicKey),
      ],
    });
    return pemBytes(certificate);
  }
}

async function parseCsr(base64: string): Promise<x509.Pkcs10CertificateRequest> {
  try {
    const csr = new x509.Pkcs10CertificateRequest(Buffer.from(base64, "base64").toString());
    if (await csr.verify()) return csr;
  } catch (cause) {
    throw new PermanentError("spec.request is not a PEM-encoded CSR", { cause });
  }
  throw new PermanentError("the CSR in spec.request has a bad signature");
}

function lifeOf(duration = ""): number {
  const [, hours = 0, minutes = 0, seconds = 0] = /^(?:(\d+)h)?(?:(\d+)m)?(?:(\d+)s)?$/.exec(duration) ?? [];
  const asked = ((Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds)) * 1000;
  return Math.min(asked || longestLife, longestLife);
}

function pemBytes(certificate: x509.X509Certificate): Uint8Array {
  return Buffer.from(`${certificate.toString("pem")}\n`);
}
