export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)]! + sorted[Math.ceil(middle)]!) / 2;
}

/** The median of each round's own ratio, so that a slow spell of the machine cancels out. */
export function medianRatio<Sample>(
  samples: readonly Sample[],
  baseline: readonly Sample[],
  figure: (sample: Sample) => number,
): number {
  return median(samples.map((sample, round) => figure(sample) / figure(baseline[round]!)));
}

/** Runs each contender once a round, one at a time. They take turns at going first. */
export async function sideBySide<Name extends string, Sample>(
  rounds: number,
  contenders: Readonly<Record<Name, () => Promise<Sample>>>,
): Promise<Record<Name, Sample[]>> {
  const names = Object.keys(contenders) as Name[];
  const samples = Object.fromEntries(names.map((name) => [name, [] as Sample[]])) as Record<Name, Sample[]>;
  for (let round = 0; round < rounds; round++) {
    const first = round % names.length;
    for (const name of [...names.slice(first), ...names.slice(0, first)]) {
      samples[name].push(await contenders[name]());
    }
  }
  return samples;
}
