import { Children, Passwords } from "./children.js";
import { Clock } from "./clock.js";
import { External } from "./external.js";
import { Results } from "./results.js";
import { Cron, Stateful } from "./stateful.js";
import { World } from "./world.js";

const treatments = ["answered", "late", "lost", "unavailable", "forbidden"] as const;
const subjects = [
  [Results],
  [Children],
  [Children],
  [External],
  [External],
  [Passwords, Cron],
  [Stateful],
  [Stateful],
  [Children, Passwords],
  [Results, Children, External],
];

/** Each with its weight. */
const moves: Record<string, [number, (world: World) => unknown]> = {
  proceed: [14, (world) => world.proceed([world.someReplica], world.pick([1, 2, 4, 100]))],
  request: [8, (world) => world.someReplica.requests.shift()?.(world.pick(treatments))],
  overtakingRequest: [2, (world) => world.someReplica.requests.pop()?.(world.pick(treatments))],
  badSpell: [3, (world) => world.proceed([world.someReplica], 6, world.pick(treatments))],
  handler: [5, (world) => world.someReplica.calls.shift()?.(world.pick([false, true]))],
  deliver: [5, (world) => deliver(world, 1)],
  deliverAll: [4, (world) => deliver(world, Infinity)],
  catchUp: [5, (world) => world.catchUp(world.someReplica)],
  wait: [5, (world) => world.clock.advance(world.pick([600, 1_500, 5_000, 25_000]))],
  collect: [3, (world) => world.server.collect()],
  resize: [5, (world) => world.resize()],
  meddle: [6, (world) => world.pick(world.subjects.flatMap(({ moves }) => moves ?? []))?.()],
  tamper: [2, (world) => world.tamper()],
  foreignFinalizer: [1, (world) => world.foreignFinalizer()],
  delete: [2, (world) => world.delete()],
  recreate: [1, (world) => world.recreate()],
  breakWatch: [2, (world) => world.breakWatch()],
  refuseKind: [1, (world) => world.refuseKind()],
  handOver: [2, (world) => world.handOver()],
  loseLease: [1, (world) => world.loseLease()],
  crash: [1, (world) => world.crash()],
};
const lottery = Object.entries(moves).flatMap(([name, [weight]]) => Array<string>(weight).fill(name));

function deliver(world: World, most: number) {
  const replica = world.someReplica;
  const watch = world.pick([...replica.watches]);
  while (watch && most-- > 0 && replica.deliver(watch));
}

/**
 * Plays the history that a seed stands for, and returns the promises that it broke.
 * @param trace Told of each move once it is made.
 */
export async function play(seed: number, trace?: (move: string, world: World) => void): Promise<string[]> {
  const clock = new Clock(seed);
  const uninstall = clock.install();
  try {
    const world = new World(clock, subjects[seed % subjects.length]!);
    await world.proceed(world.replicas, world.pick([0, 3, 6, 100]));
    for (let left = world.pick([10, 25, 60]); left > 0; left--) {
      const move = world.pick(lottery);
      await moves[move]![1](world);
      await clock.settle();
      trace?.(move, world);
    }
    // Longer than any back-off.
    await world.runFor(65_000);
    world.converged();
    trace?.("converged", world);

    const { writes } = world;
    // Without the subresource each status write moves the generation, so a restart has a newer one to report.
    if (world.server.statusSubresource) world.crash(world.replicas.find(({ names }) => names.size > 0));
    await world.runFor(0);
    world.require("nothing is written once converged, even after a restart", world.writes === writes);
    return [...world.violations];
  } catch (error) {
    return [String((error as Error).stack)];
  } finally {
    uninstall();
  }
}

/** Plays a range of seeds, and returns for each promise that was broken the seeds that broke it. */
export async function playAll(
  first: number,
  count: number,
  enough?: (broken: Map<string, number[]>) => boolean,
) {
  const broken = new Map<string, number[]>();
  for (let seed = first; seed < first + count && !enough?.(broken); seed++) {
    for (const promise of await play(seed)) broken.set(promise, [...(broken.get(promise) ?? []), seed]);
    if (seed % 50 === 0) await new Promise(setImmediate);
  }
  return broken;
}
