// The signer as a process of its own. It prints each handler's call, and with "hang" never finishes signing.
import { Operator } from "crdkit";
import { Authority } from "../../examples/certificate-signer/authority.js";
import { signerHandlers, signerName } from "../../examples/certificate-signer/handlers.js";

const [kubeConfig, namespace, mode] = process.argv.slice(2);
const authority = await Authority.generate();
const handlers = signerHandlers({
  get pemBytes() {
    console.log("ca");
    return authority.pemBytes;
  },
  sign(request) {
    console.log("certificate");
    return mode === "hang" ? new Promise(() => {}) : authority.sign(request);
  },
});
await new Operator({ name: signerName, handlers, kubeConfig, namespaces: [namespace] }).run();
