import { jsonEqual } from "../../base/json.js";
import type { Ref } from "../../schema/object.js";
import type { Objects } from "../objects.js";
import {
  decodeKeyring,
  encodeKeyring,
  newKeyring,
  renewed,
  serves,
  type Keyring,
  type Terms,
} from "./keyring.js";

const secrets = { apiVersion: "v1", kind: "Secret", plural: "secrets", namespaced: true };

/** Every replica does the same, with no leader: the Secret's resourceVersion decides whose keys count. */
export class SelfManagedCertificates {
  constructor(
    private readonly objects: Objects,
    private readonly secret: Ref,
    private readonly terms: Terms,
  ) {}

  /** The stored keyring. If there is none, or its certificate has expired or is for another Service, a new one. */
  load(): Promise<Keyring> {
    return this.change((keyring) => {
      const now = Date.now();
      if (!keyring) return newKeyring(this.terms, now);
      return serves(keyring.current, this.terms, now) ? undefined : renewed(keyring, this.terms, now);
    });
  }

  /** Moves the certificates up, unless another replica has. Undefined if that is not due. */
  async renew(stored: Keyring): Promise<Keyring | undefined> {
    if (Date.now() < stored.renewAt) return undefined;
    return this.change((keyring) =>
      keyring && jsonEqual(keyring, stored) ? renewed(keyring, this.terms, Date.now()) : undefined,
    );
  }

  private async change(next: (keyring: Keyring | undefined) => Keyring | undefined): Promise<Keyring> {
    type Secret = { readonly data?: Record<string, string> };
    const name = `${this.secret.namespace}/${this.secret.name}`;
    const update = (): Promise<Secret | undefined> =>
      this.objects.update<Secret>(secrets, this.secret, ({ data }) => {
        const keyring = next(decodeKeyring(name, data));
        return keyring && { data: encodeKeyring(keyring) };
      });
    // An apply cannot be made conditional, so it makes the Secret empty, and the keys go in by an update.
    const secret = (await update()) ?? (await this.objects.apply(secrets, this.secret, {}).then(update));
    const keyring = decodeKeyring(name, secret?.data);
    if (!keyring) throw new Error(`the Secret ${name} was emptied while it was being written`);
    return keyring;
  }
}
