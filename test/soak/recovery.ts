import { setTimeout as sleep } from "node:timers/promises";
import { Operator } from "crdkit";
import { startFaultProxy, type FaultProxy } from "crdkit/testing";
import { pino } from "pino";
import { Widget } from "./subject.js";
import { inParallel, prepareNamespace, secondsUntil, widgetInput, type Bench } from "./support.js";

const namespace = "recovery";
const pending = 1_000;
const outageSeconds = 15;

/** Times how an operator with default settings comes back from a dead connection and from two kinds of outage. */
export async function recovery({ plane, check }: Bench) {
  const { client } = plane;
  await prepareNamespace(plane, namespace);
  await inParallel(pending, (i) => client.create(Widget, widgetInput(namespace, i)));
  const proxy = await startFaultProxy(plane.kubeConfig);
  let value = "first";
  const handlers = [Widget.reconcile({ into: "a" }, ({ object }) => `${value} ${object.spec.size}`)];
  const { kubeConfig } = proxy;
  const logger = pino({ level: "silent" });
  const operator = new Operator({
    name: "recovery.example.com",
    handlers,
    namespaces: [namespace],
    kubeConfig,
    logger,
  });

  const stored = () => proxy.find({ resource: "widgets/status" }).filter(({ code }) => code === 200).length;
  const untilStored = (count: number) =>
    secondsUntil(
      async () => (stored() >= count ? undefined : `${stored()} results of ${count} are stored`),
      20,
    );

  /** Gives every object a new result, and resolves to the requests a second while none of them can be stored. */
  async function whileDown(): Promise<number> {
    value += " again";
    for (let i = 0; i < pending; i++) operator.trigger(Widget, widgetInput(namespace, i).metadata);
    return (await retriesOver(proxy, outageSeconds)) / outageSeconds;
  }
  async function judgeOutage(name: string, rate: number) {
    // The count runs from the start of the outage: a server takes writes a little before it says that it is ready.
    const first = await untilStored(1);
    const all = first + (await untilStored(pending));
    check(
      `${name}: work resumes within 5 s`,
      first <= 5,
      `${first.toFixed(1)} s, and all ${pending} results by ${all.toFixed(1)} s`,
    );
    const objects = await client.list(Widget, { namespace });
    const stale = objects.filter(({ spec, status }) => status?.a !== `${value} ${spec.size}`).length;
    check(`${name}: every result is stored`, stale === 0, `${stale} of ${objects.length} are not`);
    check(`${name}: at most 10 retries a second`, rate <= 10, rate.toFixed(1));
  }

  try {
    await operator.start();
    await untilStored(pending);

    proxy.requests.length = 0;
    proxy.goSilent();
    await client.patch(Widget, widgetInput(namespace, 0).metadata, { spec: { size: 1 } });
    const silence = await untilStored(1);
    check("silent connections: a change is handled within 15 s", silence <= 15, `${silence.toFixed(1)} s`);

    // As when etcd is down: watches stay open, so nothing but a retry can tell that it is over.
    const refusals = proxy.inject({ refuse: 503, times: Infinity });
    const refusedRate = await whileDown();
    refusals.release();
    await judgeOutage(`${outageSeconds} s of 503`, refusedRate);

    let downRate = 0;
    await plane.restartApiServer(async () => (downRate = await whileDown()));
    await judgeOutage(`API server down for ${outageSeconds} s`, downRate);
  } finally {
    await operator.stop();
    await proxy.stop();
  }
}

/** The requests in so many seconds, less the first for each object. */
async function retriesOver(proxy: FaultProxy, seconds: number): Promise<number> {
  proxy.requests.length = 0;
  await sleep(seconds * 1_000);
  return proxy.requests.length - new Set(proxy.requests.flatMap(({ name }) => name ?? [])).size;
}
