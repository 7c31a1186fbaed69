import type { OperatorOptions } from "crdkit";
import { startFaultProxy } from "crdkit/testing";
import { expect, onTestFinished } from "vitest";
import { defineOperator } from "../../src/operator/definition.js";
import { Runtime } from "../../src/operator/runtime.js";
import { cluster } from "../support/cluster.js";
import { recordLogs } from "../support/logs.js";

export const finalizer = "test.example.com/finalizer";
export const stateKey = "test.example.com/crdkit-state";

/** A namespace for one test, and operators in it that reach the real server through a recording proxy. */
export async function stage(Kind: any) {
  const { client } = cluster;
  const [namespace, proxy] = await Promise.all([cluster.newNamespace(), startFaultProxy(cluster.kubeConfig)]);
  const logs = recordLogs();
  const running = new Set<Runtime>();
  const ref = (name: string) => ({ name, namespace });
  const get = (name = "one", kind = Kind): Promise<any> => client.get(kind, ref(name));
  const writes = () => proxy.find(({ write, resource }) => write && !/^(events|selfsubject)/.test(resource));

  async function stop() {
    await Promise.all([...running].map((runtime) => runtime.stop()));
    running.clear();
  }
  onTestFinished(async () => {
    await stop();
    await proxy.stop();
  });

  function launch(handlers: OperatorOptions["handlers"], more?: Partial<OperatorOptions>) {
    const { kubeConfig } = proxy;
    const base = { name: "test.example.com", namespaces: [namespace], shutdownTimeout: 1_000 };
    const options = { ...base, handlers, kubeConfig, logger: logs.logger, ...more };
    const runtime = new Runtime(defineOperator(options), options);
    running.add(runtime);
    return { runtime, started: runtime.start() };
  }

  async function start(...parameters: Parameters<typeof launch>) {
    const { runtime, started } = launch(...parameters);
    await started;
    return runtime;
  }

  /** Whether an operator has seen all that the server holds, and has nothing to do now. */
  async function isSettled({ engine }: Runtime) {
    const stores = new Set([...engine.controllers.values()].flatMap(({ stores }) => [...stores]));
    for (const { descriptor, objects, scope } of stores) {
      const versions = (list: any[]) => list.map(({ metadata }) => metadata.resourceVersion).sort();
      const within = descriptor.namespaced ? namespace : undefined;
      const stored = await client.list({ "~descriptor": descriptor } as any, {
        namespace: within,
        labels: scope.labels,
      });
      const cached = [...objects.values()].filter(({ metadata }) => metadata.namespace === within);
      if (String(versions(stored)) !== String(versions(cached))) return false;
    }
    const checked = [...engine.controllers.values()].every(({ schemaCheck }) => schemaCheck.done);
    return checked && engine.queue.waiting + engine.queue.working === 0;
  }

  return {
    namespace,
    proxy,
    logs,
    client,
    ref,
    get,
    writes,
    launch,
    start,
    stop,
    status: async (name?: string) => (await get(name))?.status,
    state: async (name?: string) =>
      JSON.parse((await get(name)).metadata.annotations?.[stateKey] ?? "{}").handlers,
    create: (spec: object = {}, metadata?: object): Promise<any> =>
      client.create(Kind, { metadata: { ...ref("one"), ...metadata }, spec }),
    patch: (patch: object, name = "one") => client.patch(Kind, ref(name), patch),
    patchStatus: (result: any, name = "one") => client.patchStatus(Kind, ref(name), result as never),
    delete: (name = "one") => client.delete(Kind, ref(name)),

    /** Waits until nothing more would happen without a timer. After it, absence can be asserted. */
    async settle() {
      await expect
        .poll(async () => {
          const before = writes().length;
          for (const runtime of running) if (!(await isSettled(runtime))) return false;
          return writes().length === before;
        })
        .toBe(true);
    },

    async restart(...parameters: Parameters<typeof launch>) {
      await stop();
      proxy.requests.length = 0;
      return start(...parameters);
    },
  };
}
