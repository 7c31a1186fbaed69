// What a developer passes to `crdkit run --preempt`.
import { Operator } from "crdkit";
import { handlersOf, Widget } from "./preempted.js";

const { journal, namespace, coordination } = JSON.parse(process.env.PREEMPTION_TEST!);

export default new Operator({
  name: "test.example.com",
  handlers: [...handlersOf("dev", journal), Widget.onValidate({ id: "local" }, () => {})],
  namespaces: [namespace],
  coordination,
  webhooks: { host: "127.0.0.1" },
});
