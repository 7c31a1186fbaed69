import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { Random } from "../conformance/random.js";

/** How long a new disk takes to show, as with many cloud APIs. */
const invisibleFor = 500;

interface Disk {
  id: string;
  createdAt: number;
  deleted: boolean;
}

/**
 * A service outside the cluster, on loopback. It makes a disk whenever it is asked to, so a second request makes a
 * second disk, and it forgets none. `/OWNER` takes GET and POST, and `/OWNER/ID` takes DELETE.
 */
export class DiskService {
  /** How often it did as asked and then answered with an error. */
  failures = 0;
  readonly #disks = new Map<string, Disk[]>();
  readonly #server = createServer(({ method, url }, response) => {
    const [, owner, id] = url!.split("/");
    const answer = this.#act(method!, owner, id);
    const fails = method !== "GET" && this.random.chance(0.1);
    if (fails) this.failures++;
    response.writeHead(fails ? 500 : 200, { connection: "close" }).end(JSON.stringify(answer));
  });

  constructor(private readonly random: Random) {}

  /** Resolves to its URL. */
  async start(): Promise<string> {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  stop() {
    this.#server.close().closeAllConnections();
  }

  /** The owners that ever had a disk. */
  get owners(): string[] {
    return [...this.#disks.keys()];
  }

  made(owner: string): number {
    return this.#disks.get(owner)?.length ?? 0;
  }

  has(owner: string): boolean {
    return this.#disks.get(owner)?.some(({ deleted }) => !deleted) ?? false;
  }

  #act(method: string, owner: string, id: string): string | null {
    const disks = this.#disks.get(owner) ?? [];
    const now = performance.now();
    if (method === "POST")
      this.#disks.set(owner, [...disks, { id: String(disks.length), createdAt: now, deleted: false }]);
    if (method === "DELETE") disks[Number(id)].deleted = true;
    return disks.find(({ deleted, createdAt }) => !deleted && now - createdAt >= invisibleFor)?.id ?? null;
  }
}
