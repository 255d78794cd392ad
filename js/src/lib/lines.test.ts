import { expect, test } from "vitest";
import { asTyped, findMatches, indentJson, quotedLines, toLines, WIDEST_ROW } from "./lines";

test("a very long line continues on rows without a number", () => {
  const lines = toLines(`${"x".repeat(WIDEST_ROW + 1)}\ny`);
  expect(lines.slice(1)).toEqual([{ text: "x" }, { number: 2, text: "y" }]);
});

test("a search is literal and ignores case", () => {
  expect(findMatches(toLines("aL['x'] l['x']\nLx"), "L['x']")).toEqual([
    { row: 0, start: 1, end: 7 },
    { row: 0, start: 8, end: 14 },
  ]);
});

test("JSON is indented without touching its strings or rounding its integers", () => {
  expect(indentJson('{"a, b": [1798169947923568501], "c":\n{ }}')).toBe(
    '{\n  "a, b": [\n    1798169947923568501\n  ],\n  "c": {}\n}',
  );
});

test("text that only claims to be JSON is left alone", () => {
  expect(indentJson("0/0: expected 4, actual 8")).toBe("0/0: expected 4, actual 8");
});

test("without its text, a file shows the quoted lines and the gaps between them", () => {
  const quoted = [9, 3, 4].map((line) => ({ line, code: `at ${line}` }));
  expect(quotedLines(quoted).map(({ text }) => text)).toEqual(["at 3", "at 4", "⋯", "at 9"]);
});

test("magics and shell commands are shown as they were typed", () => {
  const cell = [
    "get_ipython().run_line_magic('load_ext', 'traceglass')",
    "    get_ipython().run_line_magic('pwd', '')",
    `files = get_ipython().getoutput("ls 'a b'")`,
    "get_ipython().system('echo \\'a\\' \"b\"')",
  ];
  expect(asTyped("train.py", cell.join("\n"))).toBe(cell.join("\n"));
  expect(asTyped("In[1]", cell.join("\n")).split("\n")).toEqual([
    "%load_ext traceglass",
    "    %pwd",
    "files = !ls 'a b'",
    cell[3],
  ]);
});
