import process from "node:process";
import { answersTo } from "../../codegen/read/kind-names.js";
import { InputError, reasonOf } from "../../src/base/input-error.js";
import { loadAccess } from "../../src/client/config/kubeconfig.js";
import { dryRunVariable } from "../../src/client/dry-run.js";
import type { Kind, Operator } from "../../src/index.js";
import { loadOperator, loadOperatorFor } from "../load.js";
import { keepingStdoutClean } from "../terminal.js";

/** The flags that `explain` and `plan` share. */
export interface InspectFlags {
  readonly namespace?: string;
  readonly kubeconfig?: string;
  readonly format: "text" | "json";
}

/** What `KIND` or `KIND/NAME` on a command line stands for. */
export interface Target {
  readonly kind: Kind;
  readonly namespace: string | undefined;
  readonly name: string | undefined;
}

/** Loads an operator that is only to be looked at. No client in this process can write from here on. */
export async function inspecting<Result>(
  file: string,
  { kubeconfig }: InspectFlags,
  inspect: (operator: Operator) => Promise<Result>,
): Promise<Result> {
  process.env[dryRunVariable] = "1";
  return keepingStdoutClean(async () => {
    const operator = await (kubeconfig ? loadOperatorFor(file, kubeconfig) : loadOperator(file));
    try {
      return await inspect(operator);
    } catch (error) {
      if (error instanceof InputError) throw error;
      throw new InputError({ file }, `cannot be run against the cluster: ${reasonOf(error)}`, {
        cause: error,
      });
    }
  });
}

/** As for kubectl, a name without a namespace is in that of the current context. */
export async function parseTarget(
  operator: Operator,
  text: string,
  given: string | undefined,
): Promise<Target> {
  const { handlers, kubeConfig } = operator["~definition"];
  const [, word = "", name] = /^([^/]*)(?:\/(.*))?$/s.exec(text)!;
  const kinds = [
    ...new Map(handlers.map(({ kind }) => [`${kind.plural}.${kind.apiVersion}`, kind])).values(),
  ];
  const [kind, rival] = kinds.filter((one) => answersTo(word, one["~descriptor"]));
  const refuse = (message: string): never => {
    throw new InputError({ file: text }, message);
  };
  if (!kind)
    return refuse(
      `the operator has no handlers for this kind; it handles ${kinds.map((one) => one.kind).join(", ")}`,
    );
  if (rival) refuse(`is in both ${kind.apiVersion} and ${rival.apiVersion}; write it as KIND.GROUP`);
  if (name === "" || name?.includes("/")) refuse("write it as KIND/NAME, and give the namespace with -n");
  const namespace = given ?? (name === undefined ? undefined : (await loadAccess(kubeConfig)).namespace);
  return { kind, name, namespace: kind.namespaced ? namespace : undefined };
}

export function notFound({ kind, namespace, name }: Target): InputError {
  const hint = namespace === undefined ? "" : ` in namespace ${namespace}; choose another with -n`;
  return new InputError({ file: `${kind.kind}/${name}` }, `there is no such object${hint}`);
}
