import type { Locate } from "../../../examples/postgres/database.js";

/** One real server stands for those of all clusters. Each cluster has a superuser of its own in it. */
export const superuserOf = ({ namespace, name }: { namespace?: string; name: string }) =>
  `${namespace}/${name}`;

export const onLoopback =
  (port: number): Locate =>
  ({ metadata }) => ({ host: "127.0.0.1", port, user: superuserOf(metadata) });
