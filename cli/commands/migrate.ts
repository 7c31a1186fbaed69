import process from "node:process";
import { InvalidArgumentError, type Command } from "commander";
import { counted } from "../../codegen/words.js";
import { milliseconds, type Duration } from "../../src/base/duration.js";
import { InputError, reasonOf } from "../../src/base/input-error.js";
import type { Migration } from "../deploy/migrate.js";
import type { MigrationTarget } from "../deploy/migration/targets.js";
import { kubeconfigOption } from "../options.js";
import { oneLine, print, printNotice, progress } from "../terminal.js";

interface MigrateFlags {
  readonly dryRun?: boolean;
  readonly settle?: number;
  readonly dropFields?: boolean;
  readonly updateManagedFields?: boolean;
  readonly kubeconfig?: string;
}

const defaultSettle = 5_000;
const mostRefusalsShown = 20;

const examples = `
It is safe to interrupt, and to run again.

Examples:
  crdkit migrate webapps.web.example.com --dry-run
  crdkit migrate src/operator.ts`;

export function addMigrate(program: Command): void {
  program
    .command("migrate")
    .description("rewrite a CRD's objects in its storage version, and trim storedVersions")
    .argument("<crd...>", "a CRD's name, a file or folder of CRDs, or an operator's file")
    .option("--dry-run", "have the API server check each write, and store none")
    .option(
      "--settle <duration>",
      "how long to let all API servers catch up first (default: 5s)",
      parseSettle,
    )
    .option("--drop-fields", "go on even if fields that only an old version has are erased")
    .option("--update-managed-fields", "also have managedFields name only the storage version")
    .addOption(kubeconfigOption())
    .addHelpText("after", examples)
    .action(async (given: string[], flags: MigrateFlags) => {
      const { targetsOf } = await import("../deploy/migration/targets.js");
      const targets = new Map<string, MigrationTarget>();
      for (const argument of given) {
        for (const target of await targetsOf(argument)) {
          targets.set(target.name, { ...targets.get(target.name), ...target });
        }
      }
      for (const target of targets.values()) await migrateOne(target, flags);
    });
}

async function migrateOne(
  { name, converted = false, kubeConfig }: MigrationTarget,
  flags: MigrateFlags,
): Promise<void> {
  const { Transport } = await import("../../src/client/transport.js");
  const { migrate } = await import("../deploy/migrate.js");
  const { MigrationError } = await import("../deploy/migration/crd.js");
  const { dryRun = false, settle = defaultSettle, dropFields = false, updateManagedFields = false } = flags;
  const onProgress = progress(`${name}: checked`, "objects");
  const options = { dryRun, settle, dropFields, updateManagedFields, converted, onProgress };
  const transport = new Transport({ kubeConfig: flags.kubeconfig ?? kubeConfig, dryRun });
  try {
    const migration = await migrate(transport, name, options);
    print(`${name}: ${describe(migration, dryRun)}`);
    if (migration.managedElsewhere > 0) {
      printNotice(
        { file: name },
        `the managedFields of ${counted(migration.managedElsewhere, "object")} name a version other than ` +
          `${migration.to}, and server-side apply fails on them once that version is removed from the CRD. ` +
          "Before you remove it, run this with --update-managed-fields",
      );
    }
  } catch (error) {
    if (!(error instanceof MigrationError)) {
      throw new InputError({ file: name }, `the migration stopped: ${reasonOf(error)}`, { cause: error });
    }
    const { message, refusals } = error;
    for (const refusal of refusals.slice(0, mostRefusalsShown)) print(oneLine(refusal));
    if (refusals.length > mostRefusalsShown) print(`and ${refusals.length - mostRefusalsShown} more`);
    print(oneLine(`${name} is not migrated: ${message}.`));
    process.exitCode = 1;
  } finally {
    await transport.close();
  }
}

function describe({ to, from, objects, rewritten }: Migration, dryRun: boolean): string {
  if (from.length === 0 && objects === 0) return `only ${to} is stored, so there is nothing to do.`;
  const all = counted(objects, "object");
  const writes = dryRun ? `would store ${all} as ${to}` : `rewrote ${rewritten} of ${all} as ${to}`;
  if (from.length === 0) return `${writes}.`;
  return `${writes}, and ${dryRun ? "remove" : "removed"} ${from.join(" and ")} from storedVersions.`;
}

function parseSettle(text: string): number {
  try {
    return milliseconds(text as Duration, "--settle");
  } catch {
    throw new InvalidArgumentError("It must be a duration, such as 30s or 2m.");
  }
}
