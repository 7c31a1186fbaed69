// The least that an operator can do in Node: list, watch into a Map, and send one unchecked patch an object.
// It has no validation, retries, conflict detection or log, and does not read the replies to its patches.
/* global Buffer, process */
import { readFileSync } from "node:fs";
import { connect } from "node:http2";
import { collection, isUpToDate, name, statusFor, workQueue } from "./workload.js";

const { clusters, users } = JSON.parse(readFileSync(process.env.KUBECONFIG, "utf8"));
const { server, "certificate-authority-data": authority } = clusters[0].cluster;
const session = connect(server, { ca: Buffer.from(authority, "base64") });
const authorization = `Bearer ${users[0].user.token}`;
const widgets = new Map();

function get(query) {
  return session.request({ ":path": `${collection}?${query}`, authorization }).setEncoding("utf8");
}

const enqueue = workQueue((key) => {
  const stream = session.request({
    ":method": "PATCH",
    ":path": `${collection}/${key}/status?fieldManager=${name}`,
    "content-type": "application/merge-patch+json",
    authorization,
  });
  stream.end(JSON.stringify({ status: statusFor(widgets.get(key)) }));
  return new Promise((resolve) => stream.resume().on("close", resolve));
});

function observe(widget) {
  widgets.set(widget.metadata.name, widget);
  if (!isUpToDate(widget)) enqueue(widget.metadata.name);
}

/** In pages of 500, like crdkit and client-go: one reply for all would raise the floor's peak memory. */
async function list() {
  for (let token = ""; ;) {
    let text = "";
    for await (const chunk of get(`limit=500&continue=${encodeURIComponent(token)}`)) text += chunk;
    const { items, metadata } = JSON.parse(text);
    for (const widget of items) widgets.set(widget.metadata.name, widget);
    token = metadata.continue;
    if (!token) return metadata.resourceVersion;
  }
}

let unfinished = "";
get(`watch=true&resourceVersion=${await list()}`).on("data", (chunk) => {
  const lines = (unfinished + chunk).split("\n");
  unfinished = lines.pop();
  for (const line of lines) {
    const { type, object } = JSON.parse(line);
    if (type === "DELETED") widgets.delete(object.metadata.name);
    else observe(object);
  }
});
widgets.forEach(observe);
