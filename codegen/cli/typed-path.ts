import { existsSync, readFileSync } from "node:fs";
import { dirname, isAbsolute, relative, resolve } from "node:path";
import process from "node:process";
import { valueAt } from "../../src/base/json.js";
import { isUrl } from "../read/sources.js";

/**
 * npm runs a script in the package's folder. A path written in the script is relative to that folder, but one
 * typed after `npm run gen --` is meant from where the user stands.
 */
export function typedPath(path: string, env = process.env, cwd = process.cwd()): string {
  const { INIT_CWD: typedIn, npm_package_json: manifest, npm_lifecycle_event: scriptName } = env;
  if (path === "-" || isUrl(path) || isAbsolute(path)) return path;
  if (!typedIn || !manifest || !scriptName || typedIn === cwd || dirname(manifest) !== cwd) return path;

  // These variables are inherited, so make sure that the script runs crdkit itself.
  const script = valueAt(JSON.parse(readFileSync(manifest, "utf8")), ["scripts", scriptName]);
  if (typeof script !== "string" || !/\bcrdkit\b|cli\/main\./.test(script)) return path;
  if (script.split(/[\s="']+/).includes(path)) return path;

  const typed = resolve(typedIn, path);
  const mayBeFromScript = /[*$]/.test(script) && existsSync(resolve(cwd, path)) && !existsSync(typed);
  return mayBeFromScript ? path : relative(cwd, typed) || ".";
}
