import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer, type AddressInfo, type Server } from "node:net";

/**
 * Below NodePorts and ephemeral ports. The system could give an ephemeral port to any other socket before
 * our server has started, or while it restarts.
 */
const range = [20_000, 30_000] as const;
const attempts = 20;

/** Distinct loopback ports that were free a moment ago. */
export async function freePorts(count: number): Promise<number[]> {
  const servers = await Promise.all(Array.from({ length: count }, listenInRange));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

async function listenInRange(): Promise<Server> {
  for (let attempt = 1; ; attempt++) {
    const server = createServer().listen(randomInt(...range), "127.0.0.1");
    try {
      await once(server, "listening");
      return server;
    } catch (error) {
      if (attempt === attempts) throw error;
    }
  }
}
