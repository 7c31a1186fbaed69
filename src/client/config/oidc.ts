import { randomUUID } from "node:crypto";
import { chown, realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { setTimeout } from "node:timers/promises";
import { isRecord, parseJson, valueAt } from "../../base/json.js";
import { download } from "../net/download.js";
import { basic } from "../net/hosts.js";
import type { Access, AuthProviderEntry, UserOrigin } from "./access.js";
import { entryNamed, readDocument } from "./kubeconfig.js";

type Config = NonNullable<AuthProviderEntry["config"]>;

interface IdToken {
  readonly token: string;
  /** In milliseconds since the epoch. */
  readonly expiry: number;
}

const timeout = 30_000;
const lockAttempts = 10;
const lockInterval = 50;
/** New tokens that no file holds, by the refresh token that the kubeconfig still has. */
const unsaved = new Map<string | undefined, Config>();
/** Many issuers accept a refresh token only once, so the clients of a process take turns. */
let queue: Promise<unknown> = Promise.resolve();

/** The token of an `oidc` auth provider, refreshed first unless it lasts until `needed`. */
export function idToken(access: Access, needed: number, signal: AbortSignal): Promise<IdToken> {
  const turn = queue.then(() => currentToken(access, needed, signal));
  queue = turn.catch(() => {});
  return turn;
}

async function currentToken(
  { user, userOrigin }: Access,
  needed: number,
  signal: AbortSignal,
): Promise<IdToken> {
  const given = user["auth-provider"]?.config ?? {};
  // kubectl, or another client, may have refreshed the tokens since the kubeconfig was read.
  const stored = (userOrigin && (await reread(userOrigin, given).catch(() => undefined))?.config) ?? given;
  const newest = expiryOf(unsaved.get(stored["refresh-token"]) ?? {}) > expiryOf(stored);
  let config = newest ? unsaved.get(stored["refresh-token"])! : stored;
  if (expiryOf(config) <= needed) {
    const tokens = await refresh(config, signal);
    config = { ...config, ...tokens };
    const saved = userOrigin && (await save(userOrigin, config));
    if (!saved) unsaved.set(stored["refresh-token"], config);
  }
  return { token: config["id-token"]!, expiry: expiryOf(config) };
}

function expiryOf(config: Config): number {
  const claims = parseJson(Buffer.from(config["id-token"]?.split(".")[1] ?? "", "base64url").toString());
  return isRecord(claims) ? Number(claims.exp ?? Infinity) * 1000 : 0;
}

async function refresh(config: Config, signal: AbortSignal): Promise<Config> {
  const {
    "idp-issuer-url": issuer,
    "client-id": id,
    "client-secret": secret,
    "refresh-token": token,
  } = config;
  if (!issuer || !id || !token) {
    throw new Error(
      "The oidc id-token has expired, and refreshing it takes a refresh-token, a client-id and an idp-issuer-url. Log in again.",
    );
  }
  const failure = (problem: string): Error =>
    new Error(`Cannot refresh the oidc id-token at ${issuer}: ${problem}`);
  const authority = {
    "certificate-authority": config["idp-certificate-authority"] ?? "",
    "certificate-authority-data": config["idp-certificate-authority-data"] ?? "",
  };
  const ask = async (
    url: string,
    request: object,
  ): Promise<{ ok: boolean; status: string; json: unknown }> => {
    const { code, status, body } = await download(url, { timeout, authority, ...request }).catch(
      (error: Error) => {
        throw failure(error.message);
      },
    );
    return { ok: code < 300, status, json: parseJson(body.toString()) };
  };

  const discovery = await ask(`${issuer.replace(/\/$/, "")}/.well-known/openid-configuration`, { signal });
  const endpoint = valueAt(discovery.json, ["token_endpoint"]);
  if (typeof endpoint !== "string")
    throw failure(`discovery gave ${discovery.status}, and no token_endpoint.`);

  // From here on there is no signal: the issuer may have spent the refresh token, and its successor must be saved.
  const grant = { grant_type: "refresh_token", refresh_token: token };
  const login = basic(`${encodeURIComponent(id)}:${encodeURIComponent(secret ?? "")}`);
  let reply = await ask(endpoint, { form: grant, authorization: login });
  // Some issuers want the client in the form instead.
  if (!reply.ok)
    reply = await ask(endpoint, {
      form: { ...grant, client_id: id, ...(secret && { client_secret: secret }) },
    });

  const { id_token, refresh_token, error } = isRecord(reply.json)
    ? reply.json
    : ({} as Record<string, unknown>);
  // The description is left out, since some issuers quote the token in it.
  if (!reply.ok)
    throw failure(
      `it answered ${reply.status}${typeof error === "string" ? ` (${error})` : ""}. Log in again.`,
    );
  if (typeof id_token !== "string")
    throw failure('it gave no id_token. Log in again, with the scope "openid".');
  return {
    "id-token": id_token,
    "refresh-token": (typeof refresh_token === "string" && refresh_token) || token,
  };
}

/** The file as it is now, and the provider's settings within it, unless they have become another login's. */
async function reread(
  { file, name }: UserOrigin,
  known: Config,
): Promise<{ content: object; config: Config }> {
  const { content } = await readDocument(file);
  const config = valueAt(entryNamed(content, "user", name), ["auth-provider", "config"]);
  if (isRecord(config) && ["idp-issuer-url", "client-id"].every((key) => config[key] === known[key]))
    return { content, config: config as Config };
  throw new Error(`the user ${JSON.stringify(name)} has changed`);
}

/** Writes the tokens back, as kubectl does, which would otherwise be left with a spent refresh token. */
async function save(origin: UserOrigin, latest: Config): Promise<boolean> {
  try {
    const { dump } = await import("js-yaml");
    await whileLocked(origin.file, async () => {
      const { content, config } = await reread(origin, latest);
      Object.assign(config, { "id-token": latest["id-token"], "refresh-token": latest["refresh-token"] });
      // Unquoted, text such as 0X1F would be a number to kubectl, which would then refuse the whole file.
      await replaceFile(await realpath(origin.file), dump(content, { lineWidth: -1, forceQuotes: true }));
    });
    return true;
  } catch (error) {
    process.emitWarning(
      `The refreshed oidc tokens are not saved in ${origin.file}, so kubectl may need a new login: ${(error as Error).message}`,
    );
    return false;
  }
}

/** Takes kubectl's lock on a kubeconfig, so that neither writes over the other's change. */
async function whileLocked(file: string, edit: () => Promise<void>): Promise<void> {
  const lock = `${file}.lock`;
  for (let attempt = 1; ; attempt++) {
    try {
      await writeFile(lock, "", { flag: "wx" });
      break;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
      if (attempt === lockAttempts)
        throw new Error(`it is locked; if no kubectl is running, delete ${lock}`, { cause: error });
      await setTimeout(lockInterval);
    }
  }
  await edit().finally(() => rm(lock, { force: true }));
}

/** In one step, so that a full disk or a crash leaves the file whole. */
async function replaceFile(file: string, text: string): Promise<void> {
  const { mode, uid, gid } = await stat(file);
  if ((mode & 0o200) === 0) throw new Error("it is read-only");
  const draft = `${file}.${randomUUID()}`;
  try {
    await writeFile(draft, text, { mode, flush: true });
    // Under sudo, the file must stay its owner's.
    if (process.getuid?.() === 0) await chown(draft, uid, gid);
    await rename(draft, file);
  } finally {
    await rm(draft, { force: true });
  }
}
