import { generateKeyPairSync, randomBytes, sign, X509Certificate } from "node:crypto";

export interface KeyPair {
  readonly cert: string;
  readonly key: string;
}

/** Each certificate in a bundle, as PEM of its own. */
export function pemCertificates(bundle: string): string[] {
  return bundle.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
}

// Node can sign, but cannot build a certificate. These few DER values take the place of an X.509
// library, which would stay in the operator's memory for good after issuing one certificate.
function der(tag: number, ...parts: Buffer[]): Buffer {
  const body = Buffer.concat(parts);
  const { length } = body;
  const size =
    length < 0x80 ? [length] : length < 0x100 ? [0x81, length] : [0x82, length >> 8, length & 0xff];
  return Buffer.concat([Buffer.from([tag, ...size]), body]);
}
const sequence = (...parts: Buffer[]): Buffer => der(0x30, ...parts);
const identifier = (hex: string): Buffer => der(0x06, Buffer.from(hex, "hex"));
const extension = (id: Buffer, value: Buffer): Buffer => sequence(id, der(0x04, value));

/** X.509 writes years with two digits until 2049, and with four from then on. */
function timestamp(time: number): Buffer {
  const digits = `${new Date(time).toISOString().replace(/\D/g, "").slice(0, 14)}Z`;
  return digits < "2050" ? der(0x17, Buffer.from(digits.slice(2))) : der(0x18, Buffer.from(digits));
}

/** A DNS name, or an IPv4 address. */
function alternativeName(host: string): Buffer {
  return /^[\d.]+$/.test(host)
    ? der(0x87, Buffer.from(host.split(".").map(Number)))
    : der(0x82, Buffer.from(host));
}

const ecdsaWithSha256 = identifier("2a8648ce3d040302");
const commonName = identifier("550403");
const subjectAltName = identifier("551d11");
const basicConstraints = identifier("551d13");
const day = 86_400_000;

/** A certificate for 127.0.0.1 and localhost that is its own authority, valid for a year. */
export function loopbackCertificate(name: string): KeyPair {
  return selfSignedCertificate(name, ["localhost", "127.0.0.1"], Date.now() + 365 * day);
}

/** A certificate that is its own authority. It is valid from yesterday, in case of clocks that are behind. */
export function selfSignedCertificate(name: string, hosts: readonly string[], expires: number): KeyPair {
  const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const subject = sequence(der(0x31, sequence(commonName, der(0x0c, Buffer.from(name)))));
  const version3 = der(0xa0, der(0x02, Buffer.from([2])));
  const serialNumber = der(0x02, Buffer.from([1]), randomBytes(8));
  const names = sequence(...hosts.map(alternativeName));
  const isAuthority = sequence(der(0x01, Buffer.from([0xff])));
  const content = sequence(
    version3,
    serialNumber,
    sequence(ecdsaWithSha256),
    subject,
    sequence(timestamp(Date.now() - day), timestamp(expires)),
    subject,
    publicKey.export({ type: "spki", format: "der" }),
    der(0xa3, sequence(extension(subjectAltName, names), extension(basicConstraints, isAuthority))),
  );
  const signature = der(0x03, Buffer.from([0]), sign("sha256", content, privateKey));
  return {
    cert: new X509Certificate(sequence(content, sequence(ecdsaWithSha256), signature)).toString(),
    key: privateKey.export({ type: "sec1", format: "pem" }).toString(),
  };
}
