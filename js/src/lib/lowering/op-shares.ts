export interface OpCount {
  stage: string;
  op: string;
  count: number;
}
export interface Shares {
  /** The commonest ops, in order. The rest are summed after them. */
  ops: string[];
  /** For each stage, a count for each of `ops` and one more for the rest. */
  stages: { stage: string; counts: number[]; total: number }[];
}

export function opShares(rows: OpCount[], most: number): Shares {
  const totals = new Map<string, number>();
  for (const { op, count } of rows) totals.set(op, (totals.get(op) ?? 0) + count);
  const ranked = [...totals].sort((one, other) => other[1] - one[1]);
  const ops = ranked.slice(0, most).map(([op]) => op);
  const stages = new Map<string, Shares["stages"][number]>();
  for (const { stage, op, count } of rows) {
    const row = stages.get(stage) ?? { stage, counts: Array(ops.length + 1).fill(0), total: 0 };
    const at = ops.includes(op) ? ops.indexOf(op) : ops.length;
    row.counts[at] = (row.counts[at] ?? 0) + count;
    row.total += count;
    stages.set(stage, row);
  }
  return { ops, stages: [...stages.values()] };
}
