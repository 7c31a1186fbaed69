import { Operator } from "crdkit";
import { afterEach, expect, it, vi } from "vitest";
import { stage } from "../engine/stage.js";
import { describeCluster } from "../support/cluster.js";
import { monitored } from "./monitored.js";

const servers = () => process.getActiveResourcesInfo().filter((type) => type === "TCPServerWrap").length;

describeCluster("the monitoring port", () => {
  afterEach(() => void vi.unstubAllEnvs());

  it("is not opened unless it is asked for, and then nothing is measured", async () => {
    const { start } = await stage(undefined);
    const before = servers();
    const { observer } = await start([], { monitoring: { readiness: { unused: () => true } } });
    expect(servers()).toBe(before);
    expect(Object.keys(observer)).toEqual(["warning"]);
  });

  it("is opened by the environment alone", async () => {
    vi.stubEnv("CRDKIT_MONITORING_PORT", "0");
    vi.stubEnv("CRDKIT_MONITORING_HOST", "127.0.0.1");
    const { start, logs } = await stage(undefined);
    const before = servers();
    await start([]);
    expect(servers()).toBe(before + 1);
    expect((await fetch(`http://127.0.0.1:${logs.about("serving")[0]!.port}/readyz?verbose`)).status).toBe(
      200,
    );
  });

  it("fails the start if the environment names no port", async () => {
    vi.stubEnv("CRDKIT_MONITORING_PORT", "http");
    const { start } = await stage(undefined);
    await expect(start([])).rejects.toThrow('CRDKIT_MONITORING_PORT: "http" is not a port');
  });

  it("fails the start if it is taken", async () => {
    const { start, logs } = await stage(undefined);
    await start([], { monitoring: { port: 0, host: "127.0.0.1" } });
    const { port } = logs.about("serving")[0]!;
    await expect(start([], { monitoring: { port, host: "127.0.0.1" } })).rejects.toThrow(
      `cannot open port ${port}`,
    );
  });

  it("refuses other paths and methods", async () => {
    const { request } = await (await monitored(undefined)).start([]);
    expect((await request("/constructor")).status).toBe(404);
    expect((await request("/healthz", { method: "POST" })).status).toBe(405);
  });

  it.each([
    [8080, "monitoring takes an object of options"],
    [{ port: 70_000 }, "monitoring.port: 70000 is not a port"],
    [{ readiness: { "two\nlines": () => true } }, "monitoring.readiness"],
    [{ liveness: { loop: true } }, "must be a function"],
  ])("cannot be set to %j", (monitoring: any, message) => {
    expect(() => new Operator({ name: "test.example.com", handlers: [], monitoring })).toThrow(message);
  });
});
