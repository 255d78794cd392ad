import { expect, test } from "vitest";
import { splitCode, splitFigures } from "./prose";

test("code is at the odd positions", () => {
  expect(splitCode("Use `a` or ``b``.")).toEqual(["Use ", "a", " or ", "b", "."]);
});

test("a lone backtick stays text", () => {
  expect(splitCode("it`s\nall ` text")).toEqual(["it`s\nall ` text"]);
});

test("a figure is kept with its unit", () => {
  const parts = splitFigures("3 steps of 2.75 ms hold 4 MiB.");
  expect(parts).toEqual(["3 steps of 2.", "75 ms", " hold ", "4 MiB", "."]);
});
