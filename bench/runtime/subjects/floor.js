import { cache, patch } from "./bare.js";
import { collection, isUpToDate, statusFor, workQueue } from "./workload.js";

const enqueue = workQueue((key) =>
  patch(`${collection}/${key}/status`, { status: statusFor(widgets.get(key)) }),
);

function observe(widget) {
  if (!isUpToDate(widget)) enqueue(widget.metadata.name);
}

const widgets = await cache(collection, observe);
widgets.forEach(observe);
