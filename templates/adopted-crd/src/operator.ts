import { Operator } from "crdkit";
import { __IMPORT__ } from "../generated/__MODULE__";

// Runs at start, and whenever an object changes. To write status, return the fields, or name one in `into`.
const report = __CLASS__.reconcile({ id: "report" }, ({ object, log }) => {
  log.info({ generation: object.metadata.generation }, "seen");
});

export default new Operator({
  name: "__NAME__",
  handlers: [report],
  coordination: "leader",
  // `kubectl annotate … __NAME__/crdkit-paused=true` has the operator leave an object alone.
  pausable: true,
});
