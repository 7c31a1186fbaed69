import type { CelFunc } from "@bufbuild/cel";
import { type Address, type Network, parseAddress, parseNetwork } from "../../formats/network.js";
import { fail } from "../errors.js";
import { Opaque, unbox } from "../opaque.js";
import { func, methodsOf } from "./declare.js";

/** Rules refuse an IPv4 address written as IPv6. */
const isMapped = ({ bits, value }: Address): boolean => bits === 128 && value >> 32n === 0xffffn;

function readAddress(text: string): Address | undefined {
  const address = parseAddress(text, "strict");
  return address && !isMapped(address) ? address : undefined;
}

function readNetwork(text: string): Network | undefined {
  const network = parseNetwork(text, "strict");
  return network && !isMapped(network.address) ? network : undefined;
}

const toIp = (text: string): Ip => new Ip(readAddress(text) ?? fail("a string is not an IP address"));
const toCidr = (text: string): Cidr => new Cidr(readNetwork(text) ?? fail("a string is not a CIDR range"));

function canonical({ bits, value }: Address): string {
  if (bits === 32) return [24n, 16n, 8n, 0n].map((shift) => (value >> shift) & 0xffn).join(".");
  const groups = value.toString(16).padStart(32, "0").match(/.{4}/g)!;
  return new URL(`http://[${groups.join(":")}]`).hostname.slice(1, -1);
}

function firstAddress({ address: { bits, value }, prefixLength }: Network): bigint {
  const hostBits = BigInt(bits - prefixLength);
  return (value >> hostBits) << hostBits;
}

function includes(network: Network, address: Address): boolean {
  return (
    network.address.bits === address.bits && firstAddress(network) === firstAddress({ ...network, address })
  );
}

class Ip extends Opaque {
  readonly identity: string;

  constructor(readonly address: Address) {
    super();
    this.identity = canonical(address);
  }

  #isIn(...ranges: string[]): boolean {
    return ranges.some((range) => includes(readNetwork(range)!, this.address));
  }

  family(): bigint {
    return this.address.bits === 32 ? 4n : 6n;
  }

  isUnspecified(): boolean {
    return this.address.value === 0n;
  }

  isLoopback(): boolean {
    return this.#isIn("127.0.0.0/8", "::1/128");
  }

  isLinkLocalMulticast(): boolean {
    return this.#isIn("224.0.0.0/24") || /^ff.2:/.test(this.identity);
  }

  isLinkLocalUnicast(): boolean {
    return this.#isIn("169.254.0.0/16", "fe80::/10");
  }

  isGlobalUnicast(): boolean {
    const isForMany = this.#isIn("224.0.0.0/4", "ff00::/8", "255.255.255.255/32");
    return !(isForMany || this.isUnspecified() || this.isLoopback() || this.isLinkLocalUnicast());
  }
}

class Cidr extends Opaque {
  readonly identity: string;

  constructor(readonly network: Network) {
    super();
    this.identity = `${canonical(network.address)}/${network.prefixLength}`;
  }

  containsIP(ip: Ip | string): boolean {
    return includes(this.network, (typeof ip === "string" ? toIp(ip) : ip).address);
  }

  containsCIDR(cidr: Cidr | string): boolean {
    const { network } = typeof cidr === "string" ? toCidr(cidr) : cidr;
    return network.prefixLength >= this.network.prefixLength && includes(this.network, network.address);
  }

  ip(): Ip {
    return new Ip(this.network.address);
  }

  masked(): Cidr {
    return new Cidr({
      ...this.network,
      address: { ...this.network.address, value: firstAddress(this.network) },
    });
  }

  prefixLength(): bigint {
    return BigInt(this.network.prefixLength);
  }
}

export function networkFunctions(): CelFunc[] {
  return [
    func("ip", ["string"], toIp),
    func("isIP", ["string"], (text) => readAddress(text) !== undefined),
    func("ip.isCanonical", ["string"], (text) => toIp(text).identity === text),
    func("cidr", ["string"], toCidr),
    func("isCIDR", ["string"], (text) => readNetwork(text) !== undefined),
    func("string", ["map"], (value) => (unbox(value) as Ip | Cidr).identity),
    ...methodsOf(Ip),
    ...methodsOf(Cidr),
  ];
}
