import "reflect-metadata";
import { KeyObject, webcrypto } from "node:crypto";
import * as x509 from "@peculiar/x509";

const algorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const day = 86_400_000;

interface Issued {
  readonly name: string;
  readonly cert: string;
  readonly key: string;
  readonly privateKey: webcrypto.CryptoKey;
}

/** An authority's certificate, unless it has `hosts`. Without an issuer, it signs itself. */
async function issue(name: string, issuer?: Issued, hosts?: string[], days = 1): Promise<Issued> {
  const { publicKey, privateKey } = await webcrypto.subtle.generateKey(algorithm, true, ["sign", "verify"]);
  const names = hosts?.map((value) => ({ type: /^[a-z]/.test(value) ? "dns" : "ip", value }) as const);
  const certificate = await x509.X509CertificateGenerator.create({
    subject: `CN=${name}`,
    issuer: `CN=${issuer?.name ?? name}`,
    notBefore: new Date(Date.now() - 2 * day),
    notAfter: new Date(Date.now() + days * day),
    signingAlgorithm: algorithm,
    publicKey,
    signingKey: issuer?.privateKey ?? privateKey,
    extensions: [
      names ? new x509.SubjectAlternativeNameExtension(names) : new x509.BasicConstraintsExtension(true),
    ],
  });
  const key = KeyObject.from(privateKey).export({ type: "pkcs8", format: "pem" }).toString();
  return { name, cert: `${certificate.toString("pem")}\n`, key, privateKey };
}

const hosts = ["localhost", "127.0.0.1", "0.0.0.0", "0:0:0:0:0:0:0:1"];

export const root = await issue("root");
export const intermediate = await issue("intermediate", root);
export const leaf = await issue("leaf", intermediate, hosts);
export const stranger = await issue("stranger");
export const alice = await issue("alice", root, ["alice.example.com"]);

const serving = ({ cert, key }: Issued) => ({ cert: cert + intermediate.cert, key });

/** What servers present. All of them lead to `root`. */
export const chains = {
  loopback: serving(leaf),
  expired: serving(await issue("expired", intermediate, hosts, -1)),
  elsewhere: serving(await issue("elsewhere", intermediate, ["api.example.com", "2001:db8:0:0:0:0:0:1"])),
};
