import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";

function logging(script: string) {
  const source = `
    import { defaultLogger } from ${JSON.stringify(new URL("../../src/operator/logging.ts", import.meta.url))};
    const log = defaultLogger();
    ${script}`;
  const env = { ...process.env, CRDKIT_LOG_LEVEL: "info" };
  const child = spawn(process.execPath, ["--import", "tsx", "--input-type=module", "--eval", source], {
    env,
  });
  onTestFinished(() => void child.kill());
  let stderr = "";
  child.stderr.on("data", (chunk) => (stderr += chunk));
  const messages = () => [...stderr.matchAll(/"msg":"(\w+)"/g)].map(([, message]) => message);
  return { messages, ended: once(child, "close") };
}

test("a line is written although no other follows", async () => {
  const { messages } = logging(`log.info("a"); setInterval(() => {}, 1000);`);
  await expect.poll(messages).toEqual(["a"]);
});

test("every line is written, in order, when the process exits", async () => {
  const { messages, ended } = logging(`for (let n = 0; n < 5000; n++) log.info(String(n)); process.exit();`);
  await ended;
  expect(messages()).toEqual(Array.from({ length: 5000 }, (_, n) => String(n)));
});

test("a warning, and all before it, survives a kill", async () => {
  const { messages, ended } = logging(`
    log.info("a");
    log.warn({ padding: "x".repeat(20_000) }, "b");
    process.kill(process.pid, "SIGKILL");`);
  await ended;
  expect(messages()).toEqual(["a", "b"]);
});
