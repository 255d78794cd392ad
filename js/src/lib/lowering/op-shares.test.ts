import { expect, test } from "vitest";
import { opShares } from "./op-shares";

test("the commonest ops over all stages keep their names, and the rest are summed", () => {
  const rows = [
    { stage: "dynamo", op: "relu", count: 1 },
    { stage: "dynamo", op: "other", count: 2 },
    { stage: "forward", op: "other", count: 3 },
    { stage: "forward", op: "mm", count: 4 },
    { stage: "forward", op: "t", count: 2 },
  ];
  expect(opShares(rows, 2)).toEqual({
    ops: ["other", "mm"],
    stages: [
      { stage: "dynamo", counts: [2, 0, 1], total: 3 },
      { stage: "forward", counts: [3, 4, 2], total: 9 },
    ],
  });
});
