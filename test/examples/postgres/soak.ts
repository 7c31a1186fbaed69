import { Argument, Command } from "commander";
import { crashes } from "./crashes.js";
import { startStage, type Stage } from "./stage.js";
import { storm } from "./storm.js";

const command = new Command("npm run soak:postgres --")
  .description("Kills the postgres example's operator over and over, beside a real PostgreSQL.")
  .addArgument(new Argument("[parts...]", "what to run").choices(["storm", "crashes"]).default(["storm"]))
  .option("--seed <text>", "decides the lags, and the writes at which the operator is killed", "1")
  .option("--clusters <number>", "in the storm", Number, 100)
  .parse();
const { seed, clusters } = command.opts<{ seed: string; clusters: number }>();
if (!Number.isInteger(clusters) || clusters < 1)
  command.error("--clusters must be a whole number from 1.", { exitCode: 2 });

const parts: Record<string, (stage: Stage) => Promise<object>> = {
  async storm(stage) {
    const figures = await storm(stage, { seed, clusters, longestLife: 2 * clusters, longestLag: 2000 });
    if (figures.withOnePassword < clusters || figures.accepted < clusters || figures.passwordsInLogs > 0)
      process.exitCode = 1;
    return { seed, clusters, ...figures };
  },
  async crashes(stage) {
    const result = await crashes(stage, { full: true });
    return { crashes: result.crashes.length, unreached: result.unreached, lags: result.lags?.length };
  },
};

for (const part of command.processedArgs[0] as string[]) {
  const stage = await startStage();
  const start = performance.now();
  const figures = await parts[part](stage).finally(stage.stop);
  console.log(part, { ...figures, seconds: Math.round((performance.now() - start) / 1000) });
}
