import { networkInterfaces } from "node:os";
import { delimiter } from "node:path";
import { dump } from "js-yaml";
import type { KeyPair } from "../../src/base/certificate.js";
import { alice, chains, intermediate, leaf, root, stranger } from "./authorities.js";
import { farOff, jwt, oidcIssuer } from "./issuer.js";
import { base64, httpProxy, kubeConfigOf, proxiedHost, socksProxy } from "./loopback.js";

/** What a case has to work with. `server` is a running API server's URL, and `proxied` is for its proxies to fill. */
export interface Scene {
  server: string;
  directory: string;
  proxied: string[];
  write(name: string, content: string | object, mode?: number): string;
  serve(options: { tls?: KeyPair; host?: "::1"; http1?: true }): Promise<string>;
}

/** Changes to a kubeconfig that works, with the token "abc". Or else the whole `file`, or just `env.KUBECONFIG`. */
export interface Setup {
  cluster?: object;
  user?: object;
  context?: object;
  file?: string | object;
  env?: Record<string, string>;
}

/** Some of what the server saw; or a refusal, and what crdkit's error says. */
export type Outcome = Record<string, unknown> | RegExp;
type Case = [name: string, setUp: (scene: Scene) => Setup | Promise<Setup>, outcome: Outcome];

const trusting = ({ cert }: KeyPair) => ({ "certificate-authority-data": base64(cert) });
const noAuthority = { "certificate-authority-data": undefined };
const insecure = { ...noAuthority, "insecure-skip-tls-verify": true };
const asAlice = { "client-certificate-data": base64(alice.cert), "client-key-data": base64(alice.key) };
const bearer = (token: string) => ({ authorization: `Bearer ${token}` });
const works = bearer("abc");
const anonymous = { authorization: undefined };
const untrusted = /unable to (get|verify)|self.signed/;
const remote = (server: string) => server.replace("127.0.0.1", proxiedHost);
const utf16 = (text: string) => Buffer.from(`\uFEFF${text}`, "utf16le");

export const working = (server: string, { cluster, user = { token: "abc" }, context }: Setup = {}) => ({
  ...kubeConfigOf({ server, ...trusting(root), ...cluster }, user),
  contexts: [{ name: "a", context: { cluster: "a", user: "a", ...context } }],
});
const yaml = (server: string) => dump(working(server));

const apiVersion = "client.authentication.k8s.io/v1";
const credential = (status: object) => JSON.stringify({ apiVersion, kind: "ExecCredential", status });
const printToken = `echo '${credential({ token: "plugged" })}'`;
const exec = (more: object) => ({ exec: { apiVersion, interactiveMode: "IfAvailable", ...more } });
const shell = (script: string, more: object = {}) =>
  exec({ command: "/bin/sh", args: ["-c", script], ...more });

const hasIpv6 = Object.values(networkInterfaces()).some((list) =>
  list?.some(({ address }) => address === "::1"),
);

// prettier-ignore
const files: Case[] = [
  ["YAML", (s) => ({ file: yaml(s.server) }), { ...works, path: "/api/v1/namespaces/default/serviceaccounts/a/token" }],
  ["a byte order mark and CRLF", (s) => ({ file: `\uFEFF${yaml(s.server).replaceAll("\n", "\r\n")}` }), works],
  ["UTF-16LE", (s) => ({ file: utf16(yaml(s.server)) }), works],
  ["UTF-16BE", (s) => ({ file: utf16(yaml(s.server)).swap16() }), works],
  ["a merge key", (s) => ({ file: yaml(s.server).replace("token: abc", "<<: { token: abc }") }), works],
  ["a switch set to yes", (s) => ({ file: yaml(s.server).replace(/certificate-authority-data:[^]*?\nusers/, "insecure-skip-tls-verify: yes\nusers") }), works],
  ["a namespace", () => ({ context: { namespace: "shop" } }), { path: "/api/v1/namespaces/shop/serviceaccounts/a/token" }],
  ["a namespace that is a number", () => ({ context: { namespace: 123 } }), /namespace in quotes/],
  ["~/.kube/config", (s) => (s.write(".kube/config", yaml(s.server)), { env: { KUBECONFIG: "" } }), works],
  ["several files, of which the first wins", (s) => ({ env: { KUBECONFIG: [
    `${s.directory}/absent`,
    s.write("empty", ""),
    s.write("first", { "current-context": "a", users: [{ name: "a", user: { token: "first" } }] }),
    s.write("second", { ...working(s.server, { user: { token: "second", as: "b" } }), "current-context": "b" }),
  ].join(delimiter) } }), { ...bearer("first"), user: undefined }],
  ["paths, relative to the file that has them", (s) => {
    s.write("one/ca", root.cert);
    s.write("two/token", "two\n");
    const first = s.write("one/config", { ...working(s.server, { cluster: { ...noAuthority, "certificate-authority": "ca" } }), users: [] });
    return { env: { KUBECONFIG: first + delimiter + s.write("two/config", working(s.server, { user: { tokenFile: "token" } })) } };
  }, bearer("two")],
  ["no file", (s) => ({ env: { KUBECONFIG: `${s.directory}/absent` } }), /No cluster to talk to/],
  ["broken YAML", () => ({ file: "clusters: [" }), /not a kubeconfig/],
  ["no current context", (s) => ({ file: { ...working(s.server), "current-context": "" } }), /no current-context/],
  ["an unknown context", (s) => ({ file: { ...working(s.server), "current-context": "b" } }), /context "b" is used/],
  ["an unknown cluster", () => ({ context: { cluster: "b" } }), /cluster "b" is used/],
  ["an unknown user", () => ({ context: { user: "b" } }), /user "b" is used/],
  ["an unknown user, over plain HTTP", async (s) => ({ cluster: { server: await s.serve({}) }, context: { user: "b" } }), anonymous],
];

// prettier-ignore
const servers: Case[] = [
  ["a path", (s) => ({ cluster: { server: `${s.server}/k8s/c-1/` } }), { path: "/k8s/c-1/api/v1/namespaces/default/serviceaccounts/a/token" }],
  ["a scheme in capitals", (s) => ({ cluster: { server: s.server.toUpperCase() } }), works],
  ["HTTP/1.1 only", async (s) => ({ cluster: { server: await s.serve({ tls: chains.loopback, http1: true }) } }), works],
  ["plain HTTP", async (s) => ({ cluster: { server: await s.serve({}) } }), anonymous],
  ["plain HTTP in capitals", async (s) => ({ cluster: { server: (await s.serve({})).toUpperCase() } }), anonymous],
  ["a login in the URL", async (s) => ({ cluster: { server: (await s.serve({})).replace("//", "//a:b@") } }), { authorization: "Basic YTpi" }],
  ["no scheme", async (s) => ({ cluster: { server: (await s.serve({})).replace("http://", "") } }), anonymous],
  ["no scheme, and no verification", async (s) => ({ cluster: { ...insecure, server: (await s.serve({})).replace("http://127.0.0.1", "localhost") } }), anonymous],
  ["no scheme, and a path", async (s) => ({ cluster: { server: `${await s.serve({})}/a`.replace("http://", "") } }), /needs a server/],
  ...(hasIpv6 ? [
    ["IPv6", async (s) => ({ cluster: { server: await s.serve({ tls: chains.loopback, host: "::1" }) } }), { ...works, host: "[::1]" }],
    ["IPv6, certified for another address", async (s) => ({ cluster: { server: await s.serve({ tls: chains.elsewhere, host: "::1" }) } }), /does not match/],
  ] satisfies Case[] : []),
];

// prettier-ignore
const trust: Case[] = [
  ["only the intermediate authority", () => ({ cluster: trusting(intermediate) }), works],
  ["only the server's own certificate", () => ({ cluster: trusting(leaf) }), works],
  ["a bundle", () => ({ cluster: { "certificate-authority-data": base64(stranger.cert + root.cert) } }), works],
  ["another authority", () => ({ cluster: trusting(stranger) }), untrusted],
  ["a missing authority file", () => ({ cluster: { ...noAuthority, "certificate-authority": "absent" } }), /Cannot read the certificate authority/],
  ["no authority", () => ({ cluster: noAuthority }), untrusted],
  ["SSL_CERT_FILE", (s) => ({ cluster: noAuthority, env: { SSL_CERT_FILE: s.write("ca", root.cert) } }), works],
  ["SSL_CERT_DIR", (s) => (s.write("b/any name", root.cert), { cluster: noAuthority, env: { SSL_CERT_DIR: `${s.directory}/a:${s.directory}/b` } }), works],
  ["SSL_CERT_FILE beside another authority", (s) => ({ cluster: trusting(stranger), env: { SSL_CERT_FILE: s.write("ca", root.cert) } }), untrusted],
  ["an expired certificate", async (s) => ({ cluster: { server: await s.serve({ tls: chains.expired }) } }), /expired/],
  ["a certificate for another name", async (s) => ({ cluster: { server: await s.serve({ tls: chains.elsewhere }) } }), /does not match/],
  ["tls-server-name", async (s) => ({ cluster: { server: await s.serve({ tls: chains.elsewhere }), "tls-server-name": "api.example.com" } }), { servername: "api.example.com" }],
  ["a wrong tls-server-name", () => ({ cluster: { "tls-server-name": "api.example.com" } }), /does not match/],
  ["insecure-skip-tls-verify", async (s) => ({ cluster: { ...insecure, server: await s.serve({ tls: chains.expired }) } }), works],
];

const via = async (s: Scene, options = {}) => (await httpProxy(options, s.proxied)).url;
const tunnelled = { ...works, proxied: "CONNECT" };
const direct = { ...works, proxied: undefined };

// prettier-ignore
const proxies: Case[] = [
  ["proxy-url, with a login", async (s) => ({ cluster: { "proxy-url": (await via(s, { login: "me:p@ss" })).replace("//", "//me:p%40ss@") } }), tunnelled],
  ["proxy-url, without the login", async (s) => ({ cluster: { "proxy-url": await via(s, { login: "me:p@ss" }) } }), /answered 407/],
  ["proxy-url, despite NO_PROXY", async (s) => ({ cluster: { "proxy-url": await via(s) }, env: { NO_PROXY: "*" } }), tunnelled],
  ["proxy-url of an unknown scheme", async (s) => ({ cluster: { "proxy-url": (await via(s)).replace("http", "ftp") } }), /proxy-url must be/],
  ["SOCKS5", async (s) => ({ cluster: { "proxy-url": await socksProxy(s.proxied) } }), { ...works, proxied: "SOCKS" }],
  ["an https proxy under the cluster's authority", async (s) => ({ cluster: { "proxy-url": await via(s, { tls: chains.loopback }) } }), tunnelled],
  ["an https proxy under SSL_CERT_FILE", async (s) => ({ cluster: { ...noAuthority, "proxy-url": await via(s, { tls: chains.loopback }) }, env: { SSL_CERT_FILE: s.write("ca", root.cert) } }), tunnelled],
  ["an https proxy, not verified", async (s) => ({ cluster: { ...insecure, "proxy-url": await via(s, { tls: chains.expired }) } }), tunnelled],
  ["an https proxy with another's certificate", async (s) => ({ cluster: { "proxy-url": await via(s, { tls: chains.elsewhere }) } }), /the proxy .* does not match/],
  ["HTTPS_PROXY", async (s) => ({ cluster: { server: remote(s.server) }, env: { HTTPS_PROXY: await via(s) } }), tunnelled],
  ["https_proxy, without a scheme", async (s) => ({ cluster: { server: remote(s.server) }, env: { https_proxy: (await via(s)).replace("http://", "") } }), tunnelled],
  ["HTTPS_PROXY and loopback", async (s) => ({ env: { HTTPS_PROXY: await via(s) } }), direct],
  ["NO_PROXY with a subnet", async (s) => ({ cluster: { server: remote(s.server) }, env: { HTTPS_PROXY: await via(s), NO_PROXY: `a.test, ${proxiedHost}/8` } }), direct],
  ["NO_PROXY with another port", async (s) => ({ cluster: { server: remote(s.server) }, env: { HTTPS_PROXY: await via(s), NO_PROXY: `${proxiedHost}:1` } }), tunnelled],
  ["HTTP_PROXY and HTTPS", async (s) => ({ cluster: { server: remote(s.server) }, env: { HTTP_PROXY: await via(s) } }), direct],
  ["HTTP_PROXY and plain HTTP", async (s) => ({ cluster: { server: remote(await s.serve({})) }, env: { HTTP_PROXY: await via(s) } }), { proxied: "POST" }],
];

// prettier-ignore
const users: Case[] = [
  ["a refused token", () => ({ user: { token: "bad" } }), /401/],
  ["a name and password", () => ({ user: { username: "a", password: "b" } }), { authorization: "Basic YTpi" }],
  ["a token file, before a token", (s) => ({ user: { token: "abc", tokenFile: s.write("token", "filed\r\n") } }), bearer("filed")],
  ["an empty token file, and a token", (s) => ({ user: { token: "abc", tokenFile: s.write("token", "") } }), works],
  ["a missing token file, and a token", () => ({ user: { token: "abc", tokenFile: "absent" } }), works],
  ["an empty token file", (s) => ({ user: { tokenFile: s.write("token", "\n") } }), /token file .* is empty/],
  ["a missing token file", () => ({ user: { tokenFile: "absent" } }), /Cannot read the token file/],
  ["a certificate", () => ({ user: asAlice }), { ...anonymous, certificate: "alice" }],
  ["a certificate in files, and a token", (s) => ({ user: { token: "abc", "client-certificate": s.write("crt", alice.cert), "client-key": s.write("key", alice.key) } }), { ...works, certificate: "alice" }],
  ["a certificate without a key", () => ({ user: { ...asAlice, "client-key-data": undefined } }), /not a certificate and its key/],
  ["a certificate with another's key", () => ({ user: { ...asAlice, "client-key-data": base64(leaf.key) } }), /not a certificate and its key/],
  ["impersonation", () => ({ user: { token: "abc", as: "b", "as-uid": "1", "as-groups": ["c", "d"], "as-user-extra": { "x/Y": ["z"] } } }), { user: "b", uid: "1", group: "c, d", "extra-x%2fy": "z" }],
  ["impersonation of a name beyond ASCII", () => ({ user: { token: "abc", as: "Zoë 李", "as-groups": ["Büro"] } }), { user: "Zoë 李", group: "Büro" }],
  ["the same over HTTP/1.1", async (s) => ({ cluster: { server: await s.serve({ tls: chains.loopback, http1: true }) }, user: { token: "abc", as: "Zoë 李" } }), { user: "Zoë 李" }],
  ["impersonation of groups alone", () => ({ user: { token: "abc", "as-groups": ["c"] } }), /needs "as"/],
  ["oidc", async () => ({ user: (await oidcIssuer()).user({ "id-token": jwt("valid", farOff) }) }), bearer(jwt("valid", farOff))],
  ["oidc, expired", async () => ({ user: (await oidcIssuer()).user() }), bearer(jwt("refreshed", farOff))],
  ["oidc, with no id-token yet", async () => ({ user: (await oidcIssuer()).user({ "id-token": undefined }) }), bearer(jwt("refreshed", farOff))],
  ["oidc, with the client in the form", async () => ({ user: (await oidcIssuer({ clientInForm: true })).user() }), bearer(jwt("refreshed", farOff))],
  ["oidc, revoked", async () => ({ user: (await oidcIssuer()).user({ "refresh-token": "revoked" }) }), /400 Bad Request \(invalid_grant\)\. Log in again\.$/],
  ["oidc, with no refresh token", async () => ({ user: (await oidcIssuer()).user({ "refresh-token": undefined }) }), /has expired/],
  ["oidc, with an untrusted issuer", async () => ({ user: (await oidcIssuer()).user({ "idp-certificate-authority-data": base64(stranger.cert) }) }), untrusted],
];

// prettier-ignore
const plugins: Case[] = [
  ["a token", () => ({ user: shell(printToken) }), bearer("plugged")],
  ["a certificate", (s) => ({ user: shell(`cat '${s.write("out", credential({ clientCertificateData: alice.cert, clientKeyData: alice.key }))}'`) }), { certificate: "alice" }],
  ["YAML", () => ({ user: shell(`printf 'apiVersion: ${apiVersion}\\nkind: ExecCredential\\nstatus: { token: plugged }'`) }), bearer("plugged")],
  ["a byte order mark", (s) => ({ user: shell(`cat '${s.write("out", `\uFEFF${credential({ token: "plugged" })}`)}'`) }), bearer("plugged")],
  ["megabytes on stderr", () => ({ user: shell(`head -c 3000000 /dev/zero >&2; ${printToken}`) }), bearer("plugged")],
  ["a relative command", (s) => (s.write("bin/plugin", `#!/bin/sh\n${printToken}`, 0o700), { user: exec({ command: "bin/plugin" }) }), bearer("plugged")],
  ["a PATH of its own", (s) => ({ user: shell(printToken, { command: "sh", env: [{ name: "PATH", value: s.directory }] }) }), bearer("plugged")],
  ["beside a token, which wins", () => ({ user: { token: "abc", ...shell("exit 1") } }), works],
  ["beside a certificate, which wins", () => ({ user: { ...asAlice, ...shell("exit 1") } }), { certificate: "alice" }],
  ["no command", () => ({ user: exec({}) }), /needs a command/],
  ["not installed", () => ({ user: exec({ command: "./absent", installHint: "Install it." }) }), /is not installed\. Install it\./],
  ["a failure", () => ({ user: shell(`${printToken}; echo log in first >&2; exit 3`) }), /failed \(3\): log in first/],
  ["a reason, and exit status 0", () => ({ user: shell("echo session expired >&2") }), /did not print an ExecCredential.*: session expired/],
  ["no terminal", () => ({ user: shell(printToken, { interactiveMode: "Always" }) }), /needs a terminal/],
];

export const alike = { files, servers, trust, proxies, users, plugins };

/** kubectl refuses these, whose meaning is plain all the same. Programs rely on crdkit's accepting them. */
// prettier-ignore
export const onlyCrdkit: Case[] = [
  ["an authority and insecure-skip-tls-verify", () => ({ cluster: { ...trusting(stranger), "insecure-skip-tls-verify": true } }), works],
  ["an authority both inline and in a file", (s) => ({ cluster: { "certificate-authority": s.write("ca", stranger.cert) } }), works],
  ["a token and a password", () => ({ user: { token: "abc", username: "a", password: "b" } }), works],
  ["two users of one name", (s) => ({ file: { ...working(s.server), users: ["abc", "other"].map((token) => ({ name: "a", user: { token } })) } }), works],
  ["no credentials", () => ({ user: {} }), anonymous],
  ["a plugin without an apiVersion", () => ({ user: shell(printToken, { apiVersion: undefined }) }), bearer("plugged")],
];
