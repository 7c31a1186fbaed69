import { startFaultProxy } from "crdkit/testing";
import { Replica } from "./replica.js";
import { Widget } from "./subject.js";
import { inParallel, prepareNamespace, secondsUntil, widgetInput, type Bench } from "./support.js";

const namespace = "scale";
const count = 10_000;

/** Starts one process on 10,000 objects that all need a finalizer and a status. */
export async function scale({ plane, folder, check }: Bench) {
  await prepareNamespace(plane, namespace);
  await inParallel(count, (i) => plane.client.create(Widget, widgetInput(namespace, i)));
  const proxy = await startFaultProxy(plane.kubeConfig);
  const replica = new Replica("alone", proxy, folder, { namespaces: [namespace] });
  let [connections, descriptors] = [0, 0];
  try {
    const obstacle = async () => {
      const vitals = await replica.vitals();
      connections = Math.max(connections, proxy.connections);
      descriptors = Math.max(descriptors, vitals?.descriptors ?? 0);
      return vitals ? vitals.activity : "the process does not answer";
    };
    const seconds = await secondsUntil(obstacle, 500, 600);
    const { heapMb, peakRssMb } = (await replica.vitals(true))!;
    const objects: any[] = await plane.client.list(Widget, { namespace });
    const handled = objects.filter(({ metadata, status }) => status?.a === metadata.uid).length;

    check(`all ${count} objects are handled`, handled === count, `${handled} in ${seconds.toFixed(0)} s`);
    check("at most 5 connections", connections <= 5, String(connections));
    check("at most 64 descriptors", descriptors <= 64, String(descriptors));
    check(
      "at most 150 MB of heap",
      heapMb <= 150,
      `${heapMb.toFixed(0)} MB, peak RSS ${peakRssMb.toFixed(0)} MB`,
    );
  } finally {
    await replica.kill();
    await proxy.stop();
  }
}
