import type { Descriptor } from "../schema/kind.js";
import { NotFoundError } from "./errors.js";
import { groupVersionPath } from "./paths.js";
import type { Requester } from "./request.js";

type Named = Pick<Descriptor, "apiVersion" | "plural">;

/** What the cluster says about a kind, which may differ from the CRD that its class was generated from. */
export class Discovery {
  readonly #transport: Requester;
  readonly #answers = new Map<string, Promise<boolean>>();

  constructor(transport: Requester) {
    this.#transport = transport;
  }

  /** Rejects with `NotFoundError` if the kind is not served. Answers are remembered; failures are not. */
  hasStatusSubresource(kind: Named): Promise<boolean> {
    let answer = this.#answers.get(keyOf(kind));
    if (answer === undefined) {
      answer = this.#ask(kind);
      this.#answers.set(keyOf(kind), answer);
      answer.catch(() => this.forget(kind));
    }
    return answer;
  }

  /** Call when the kind's CRD may have changed. */
  forget(kind: Named): void {
    this.#answers.delete(keyOf(kind));
  }

  async #ask({ apiVersion, plural }: Named): Promise<boolean> {
    const path = groupVersionPath(apiVersion);
    const list = await this.#transport.request<{ resources?: { name: string }[] }>({ method: "GET", path });
    const names = new Set(list.resources?.map(({ name }) => name));
    if (names.has(plural)) return names.has(`${plural}/status`);
    const message = `the cluster does not serve ${plural} in ${apiVersion}. Is its CRD installed?`;
    throw new NotFoundError(`get ${path}`, { code: 404, message });
  }
}

function keyOf({ apiVersion, plural }: Named): string {
  return `${apiVersion}/${plural}`;
}
