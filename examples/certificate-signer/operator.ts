import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { Operator } from "crdkit";
import { Authority } from "./authority.js";
import { signerHandlers, signerName } from "./handlers.js";

/** CA_DIR holds tls.crt and tls.key, as a mounted TLS Secret does. Without it, a throwaway CA signs. */
async function loadAuthority(directory: string | undefined): Promise<Authority> {
  if (!directory) return Authority.generate();
  const read = (file: string): Promise<string> => readFile(join(directory, file), "utf8");
  return Authority.fromPem(await read("tls.crt"), await read("tls.key"));
}

export default new Operator({
  name: signerName,
  handlers: signerHandlers(await loadAuthority(process.env.CA_DIR)),
});
