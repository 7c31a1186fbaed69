import { execFile } from "node:child_process";
import { createServer } from "node:http";
import { createSecureServer } from "node:http2";
import { createServer as createHttpsServer } from "node:https";
import { promisify } from "node:util";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { programFrom } from "../support/programs.js";
import { chains } from "./authorities.js";
import { alike, onlyCrdkit, working, type Outcome, type Scene, type Setup } from "./kubectl-cases.js";
import { connect, listen, scratch } from "./loopback.js";

const kubectl = await programFrom(["kubernetes-client"], "kubectl");

/** Answers a TokenRequest, which kubectl makes without discovery, with a token that tells what it saw. */
function answer(request: any, response: any) {
  const { headers, socket, url } = request;
  const impersonation = Object.entries<string>(headers)
    .filter(([name]) => name.startsWith("impersonate-"))
    .map(([name, value]) => [name.replace("impersonate-", ""), Buffer.from(value, "latin1").toString()]);
  const token = JSON.stringify({
    path: url,
    host: (headers[":authority"] ?? headers.host).replace(/:\d+$/, ""),
    servername: socket.servername,
    certificate: socket.getPeerCertificate?.().subject?.CN,
    authorization: headers.authorization,
    ...Object.fromEntries(impersonation),
  });
  request.resume();
  response.writeHead(headers.authorization === "Bearer bad" ? 401 : 201, {
    "content-type": "application/json",
  });
  response.end(
    JSON.stringify({ apiVersion: "authentication.k8s.io/v1", kind: "TokenRequest", status: { token } }),
  );
}

const serve: Scene["serve"] = async ({ tls, host, http1 }) => {
  const options = { ...tls, requestCert: true, rejectUnauthorized: false };
  const secure = () => (http1 ? createHttpsServer(options, answer) : createSecureServer(options, answer));
  const { port } = await listen(tls ? secure() : createServer(answer), host);
  return `${tls ? "https" : "http"}://${host ? `[${host}]` : "127.0.0.1"}:${port}`;
};

const proxyVariables = ["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"].flatMap((name) => [
  name,
  name.toLowerCase(),
]);
const cleared = [...proxyVariables, "SSL_CERT_FILE", "SSL_CERT_DIR", "KUBERNETES_SERVICE_HOST"];

/** What the server sees of each of the two, or why it sees nothing. */
async function outcomes(setUp: (scene: Scene) => Setup | Promise<Setup>) {
  const scene: Scene = { ...scratch(), server: await serve({ tls: chains.loopback }), proxied: [], serve };
  const setup = await setUp(scene);
  // Without a cluster, kubectl would try localhost:8080.
  const nowhere = await listen(createServer((_, response) => response.writeHead(404).end()));
  const env = { HOME: scene.directory, KUBERNETES_MASTER: `http://127.0.0.1:${nowhere.port}`, ...setup.env };
  for (const name of cleared) vi.stubEnv(name, undefined);
  const stderr = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  onTestFinished(() => stderr.mockRestore());

  async function outcomeOf(requestToken: () => Promise<string>) {
    // Anew for each, since either may save tokens in it.
    vi.stubEnv("KUBECONFIG", scene.write("config", setup.file ?? working(scene.server, setup)));
    for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
    return requestToken().then(
      (token) => ({ ...JSON.parse(token), proxied: scene.proxied.splice(0).at(-1) }),
      (error: Error) => error,
    );
  }

  const theirs = await outcomeOf(async () => {
    const run = promisify(execFile)(kubectl!, ["create", "token", "a"], { maxBuffer: Infinity });
    run.child.stdin!.end();
    return (await run).stdout;
  });
  const ours = await outcomeOf(async () => {
    const { transport } = connect(undefined);
    const path = `/api/v1/namespaces/${await transport.defaultNamespace()}/serviceaccounts/a/token`;
    return (await transport.request<any>({ method: "POST", path, body: {} })).status.token;
  });
  return { theirs, ours };
}

function expectOutcome(actual: any, expected: Outcome) {
  if (expected instanceof RegExp) return expect(actual.message).toMatch(expected);
  expect(actual).not.toBeInstanceOf(Error);
  for (const [key, value] of Object.entries(expected)) expect(actual[key], key).toEqual(value);
}

describe.skipIf(!kubectl)("given the same kubeconfig as kubectl", () => {
  describe.each(Object.entries(alike))("crdkit does the same: %s", (_, cases) => {
    test.each(cases)("%s", async (_, setUp, expected) => {
      const { theirs, ours } = await outcomes(setUp);
      expectOutcome(ours, expected);
      if (expected instanceof RegExp) expect(theirs).toHaveProperty("code", 1);
      else expect(ours).toEqual(theirs);
    });
  });

  test.each(onlyCrdkit)("only crdkit accepts %s", async (_, setUp, expected) => {
    const { theirs, ours } = await outcomes(setUp);
    expectOutcome(ours, expected);
    expect(theirs).toHaveProperty("code", 1);
  });
});
