#!/usr/bin/env node
import process from "node:process";
import { runCommand } from "./program.js";

// A reader such as `head` may stop early.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

await runCommand(process.argv.slice(2));

// An operator's file may have opened a connection or started a timer, which must not outlive the command.
for (const stream of [process.stdout, process.stderr])
  await new Promise((flushed) => stream.write("", flushed));
process.exit();
