import { once } from "node:events";
import { connect, createServer, type AddressInfo, type Server, type Socket } from "node:net";

interface Line {
  readonly caller: Socket;
  readonly onward: Socket;
}

export async function listenOnLoopback(server: Server): Promise<number> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return (server.unref().address() as AddressInfo).port;
}

/** Copies bytes between callers and a port. It sits below TLS, where a network's faults are. */
export class Relay {
  readonly server: Server;
  readonly #live = new Set<Line>();
  readonly #callers = new Set<Socket>();
  #silences = 0;

  constructor(port: number) {
    this.server = createServer({ noDelay: true }, (caller) => {
      this.#callers.add(caller.unref());
      caller.on("error", () => {}).on("close", () => this.#callers.delete(caller));
      if (this.#silences > 0) return void caller.resume();

      const onward = connect({ host: "127.0.0.1", port, noDelay: true }).unref();
      const line = { caller, onward };
      this.#live.add(line);
      caller.pipe(onward).pipe(caller);
      onward.on("error", () => {});
      for (const socket of [caller, onward]) socket.on("close", () => this.#drop(line));
    });
  }

  get connections(): number {
    return this.#live.size;
  }

  /** Resets the connection that reaches the port from `sourcePort`. */
  drop(sourcePort: number | undefined): void {
    for (const line of this.#live) if (line.onward.localPort === sourcePort) this.#drop(line);
  }

  dropAll(): void {
    for (const line of this.#live) this.#drop(line);
  }

  /** The callers' sockets stay open and never hear anything again. */
  silence(newConnections: boolean): { release(): void } {
    for (const { caller, onward } of this.#live) {
      caller.unpipe(onward).resume();
      onward.unpipe(caller).destroy();
    }
    this.#live.clear();
    let lasting = newConnections;
    if (lasting) this.#silences++;
    return {
      release: () => {
        if (lasting) this.#silences--;
        lasting = false;
      },
    };
  }

  close(): void {
    this.server.close();
    this.dropAll();
    for (const caller of this.#callers) caller.destroy();
  }

  #drop(line: Line): void {
    if (!this.#live.delete(line)) return;
    line.caller.destroy();
    line.onward.destroy();
  }
}
