#!/usr/bin/env node
import process from "node:process";
import { runCommand } from "./program.js";

// A reader such as `head` may stop early.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

await runCommand(process.argv.slice(2));
