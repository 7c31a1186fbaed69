// Plays many histories of the model on all cores: `npm run soak:model -- --runs 1000000`. `--trace SEED` shows one.
import { fork } from "node:child_process";
import { once } from "node:events";
import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";
import { play, playAll } from "./history.js";

const text = { type: "string" } as const;
const { values } = parseArgs({ options: { runs: text, first: text, processes: text, trace: text } });
const { runs = 1_000_000, first = 1, processes = availableParallelism() } = values;

if (values.trace) {
  let shown = 0;
  const broken = await play(+values.trace, (move, { server, replicas, violations }) => {
    console.log(
      move,
      replicas
        .map(({ names, requests, calls }) => `[${[...names]} ${requests.length}r ${calls.length}h]`)
        .join(" "),
      ...violations,
    );
    for (; shown < server.history.length; shown++) {
      const { type, object } = server.history[shown]!;
      const { managedFields, namespace, ...metadata } = object.metadata;
      console.log(
        "   ",
        type,
        object.kind,
        JSON.stringify({ ...metadata, spec: object.spec, status: object.status }),
      );
    }
  });
  console.log(broken);
} else if (+processes === 1) {
  // Most errors here are injected, and their stacks would take a tenth of the time.
  Error.stackTraceLimit = 0;
  const broken = await playAll(+first, +runs);
  for (const [promise, seeds] of broken)
    console.log(`BROKEN by ${seeds.length} seeds, such as ${seeds.slice(0, 5).join(", ")}: ${promise}`);
  console.log(
    `Played the seeds from ${first} to ${+first + +runs - 1} in ${Math.round(process.uptime())} s.`,
  );
  process.exitCode = broken.size > 0 ? 1 : 0;
} else {
  const share = Math.ceil(+runs / +processes);
  const exits = Array.from({ length: +processes }, (_, i) =>
    once(
      fork(process.argv[1]!, ["--processes=1", `--runs=${share}`, `--first=${+first + i * share}`]),
      "exit",
    ),
  );
  process.exitCode = (await Promise.all(exits)).every(([code]) => code === 0) ? 0 : 1;
}
