// The least that an operator can do in Node: list, watch into a Map, and send unchecked patches.
// It has no validation, retries, conflict detection or log, and does not read the replies to its patches.
/* global Buffer, process */
import { readFileSync } from "node:fs";
import { connect } from "node:http2";
import { setFlagsFromString } from "node:v8";
import { name } from "./workload.js";

// Those that crdkit sets.
for (const flag of process.env.BENCH_V8_FLAGS.split(" ")) setFlagsFromString(flag);

const { clusters, users } = JSON.parse(readFileSync(process.env.KUBECONFIG, "utf8"));
const { server, "certificate-authority-data": authority } = clusters[0].cluster;
const session = connect(server, { ca: Buffer.from(authority, "base64") });
const authorization = `Bearer ${users[0].user.token}`;

function get(path) {
  return session.request({ ":path": path, authorization }).setEncoding("utf8");
}

export function patch(path, body, { apply = false } = {}) {
  const stream = session.request({
    ":method": "PATCH",
    ":path": `${path}?fieldManager=${name}${apply ? "&force=true" : ""}`,
    "content-type": apply ? "application/apply-patch+yaml" : "application/merge-patch+json",
    authorization,
  });
  stream.end(JSON.stringify(body));
  return new Promise((resolve) => stream.resume().on("close", resolve));
}

/** In pages of 500, like crdkit and client-go: one reply for all would raise the floor's peak memory. */
async function list(collection, objects) {
  for (let token = ""; ;) {
    let text = "";
    for await (const chunk of get(`${collection}?limit=500&continue=${encodeURIComponent(token)}`))
      text += chunk;
    const { items, metadata } = JSON.parse(text);
    for (const object of items) objects.set(object.metadata.name, object);
    token = metadata.continue;
    if (!token) return metadata.resourceVersion;
  }
}

/** Resolves to the objects by name, which it then keeps up to date. */
export async function cache(collection, onChange = () => {}) {
  const objects = new Map();
  let unfinished = "";
  get(`${collection}?watch=true&resourceVersion=${await list(collection, objects)}`).on("data", (chunk) => {
    const lines = (unfinished + chunk).split("\n");
    unfinished = lines.pop();
    for (const line of lines) {
      const { type, object } = JSON.parse(line);
      if (type === "DELETED") objects.delete(object.metadata.name);
      else objects.set(object.metadata.name, object);
      if (type !== "DELETED") onChange(object);
    }
  });
  return objects;
}
