import type { ExactRequest } from "../../src/client/request.js";
import { cluster } from "./cluster.js";

const send = (request: ExactRequest) => cluster.client.request<any>(request);

/** An object as a writer in Go has it: with nulls, and with integers beyond 2^53 as bigints. */
export function rawObject(path: string) {
  return {
    get: () => send({ method: "GET", path, exact: "reply" }),
    create: (body: object) =>
      send({ method: "POST", path: path.replace(/\/[^/]+$/, ""), body, exact: "body" }),
    setStatus: (value: object) =>
      send({
        method: "PATCH",
        path: `${path}/status`,
        contentType: "application/json-patch+json",
        body: [{ op: "add", path: "/status", value }],
        exact: "body",
      }),
  };
}
