import { randomUUID } from "node:crypto";
import { createServer } from "node:https";
import { text } from "node:stream/consumers";
import { chains, root } from "./authorities.js";
import { base64, listen } from "./loopback.js";

export const jwt = (sub: string, exp: number) =>
  `e30.${Buffer.from(JSON.stringify({ sub, exp })).toString("base64url")}.c2ln`;

export const farOff = 4_000_000_000;

/**
 * An OpenID issuer with a private authority, and the auth provider of a user whose token has expired.
 * With `rotating`, a refresh token works only once, and an id-token lasts an hour.
 */
export async function oidcIssuer({ rotating = false, clientInForm = false } = {}) {
  const state = { refreshToken: randomUUID() as string, refreshes: 0 };
  const server = createServer(chains.loopback, async (request, response) => {
    const answer = (code: number, body: object) =>
      void response.writeHead(code, { "content-type": "application/json" }).end(JSON.stringify(body));
    if (request.url === "/realm/.well-known/openid-configuration")
      return answer(200, { token_endpoint: `https://${request.headers.host}/token` });

    const form = new URLSearchParams(await text(request));
    const isClient = clientInForm
      ? form.get("client_id") === "app" && form.get("client_secret") === "s:cret"
      : request.headers.authorization === `Basic ${base64("app:s%3Acret")}`;
    const given = form.get("refresh_token");
    if (form.get("grant_type") !== "refresh_token" || given !== state.refreshToken)
      return answer(400, { error: "invalid_grant", error_description: `unknown token ${given}` });
    if (!isClient) return answer(401, { error: "invalid_client" });

    state.refreshes++;
    if (rotating) state.refreshToken = randomUUID();
    const id_token = jwt("refreshed", rotating ? Math.round(Date.now() / 1000) + 3600 : farOff);
    answer(200, { access_token: "unused", id_token, ...(rotating && { refresh_token: state.refreshToken }) });
  });
  const config = {
    "idp-issuer-url": `https://127.0.0.1:${(await listen(server)).port}/realm/`,
    "idp-certificate-authority-data": base64(root.cert),
    "client-id": "app",
    "client-secret": "s:cret",
    "id-token": jwt("expired", 1),
    "refresh-token": state.refreshToken,
  };
  const user = (changes: object = {}) => ({
    "auth-provider": { name: "oidc", config: { ...config, ...changes } },
  });
  return { state, user };
}
