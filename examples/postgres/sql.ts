import { createHash, createHmac, pbkdf2Sync, randomBytes } from "node:crypto";
import { Client, escapeIdentifier, escapeLiteral, type ClientConfig, type QueryResultRow } from "pg";

/**
 * One role, and the database of the same name that it owns. The role's comment says whose they are. Those
 * with another comment are never found, so they are never changed or dropped, and creating them fails.
 */
export class Tenant {
  readonly #identifier: string;

  constructor(
    private readonly server: ClientConfig,
    private readonly name: string,
    private readonly comment: string,
  ) {
    this.#identifier = escapeIdentifier(name);
  }

  findRole(): Promise<{ canLogIn: boolean } | undefined> {
    return this.#query(
      `SELECT rolcanlogin AS "canLogIn" FROM pg_roles
       WHERE rolname = $1 AND shobj_description(oid, 'pg_authid') = $2`,
      [this.name, this.comment],
    );
  }

  /** The statements of one query are one transaction, so no crash leaves a role without its comment. */
  async createRole(password: string): Promise<void> {
    await this.#query(
      `CREATE ROLE ${this.#identifier} LOGIN PASSWORD ${escapeLiteral(scramVerifier(password))};
       COMMENT ON ROLE ${this.#identifier} IS ${escapeLiteral(this.comment)}`,
    );
  }

  async setPassword(password: string): Promise<void> {
    await this.#query(
      `ALTER ROLE ${this.#identifier} LOGIN PASSWORD ${escapeLiteral(scramVerifier(password))}`,
    );
  }

  async dropRole(): Promise<void> {
    await this.#query(`DROP ROLE ${this.#identifier}`);
  }

  findDatabase(): Promise<{ openToOwnerOnly: boolean } | undefined> {
    return this.#query(
      `SELECT datallowconn AND NOT has_database_privilege('public', oid, 'CONNECT') AS "openToOwnerOnly"
       FROM pg_database WHERE datname = $1 AND shobj_description(datdba, 'pg_authid') = $2`,
      [this.name, this.comment],
    );
  }

  /** It starts closed, since every role may connect to a new database. */
  async createDatabase(): Promise<void> {
    await this.#query(
      `CREATE DATABASE ${this.#identifier} OWNER ${this.#identifier} TEMPLATE template0 ALLOW_CONNECTIONS false`,
    );
  }

  async openToOwnerOnly(): Promise<void> {
    await this.#query(
      `REVOKE ALL ON DATABASE ${this.#identifier} FROM PUBLIC;
       ALTER DATABASE ${this.#identifier} ALLOW_CONNECTIONS true`,
    );
  }

  async dropDatabase(): Promise<void> {
    await this.#query(`DROP DATABASE ${this.#identifier} WITH (FORCE)`);
  }

  /** Resolves to the first row. */
  async #query<Row extends QueryResultRow>(text: string, values: string[] = []): Promise<Row | undefined> {
    const client = new Client({ connectionTimeoutMillis: 10_000, query_timeout: 60_000, ...this.server });
    // A lost connection also rejects the query. Unheard, this event would end the process.
    client.on("error", () => {});
    try {
      await client.connect();
      // Several statements give a list of results, which has no `rows`.
      return (await client.query<Row>(text, values)).rows?.[0];
    } finally {
      await client.end();
    }
  }
}

/** The server logs statements that fail, so it is sent what it would store (RFC 5802), and never the password. */
function scramVerifier(password: string): string {
  const [salt, iterations] = [randomBytes(16), 4096];
  const salted = pbkdf2Sync(password.normalize("NFKC"), salt, iterations, 32, "sha256");
  const key = (name: string) => createHmac("sha256", salted).update(name).digest();
  const storedKey = createHash("sha256").update(key("Client Key")).digest("base64");
  return `SCRAM-SHA-256$${iterations}:${salt.toString("base64")}$${storedKey}:${key("Server Key").toString("base64")}`;
}
