import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";

const sheets = readdirSync("src", { recursive: true, encoding: "utf8" })
  .filter((path) => path.endsWith(".css"))
  .map((path) => [path, readFileSync(`src/${path}`, "utf8")] as const);

// A view joins several sheets in one shadow root, where two meanings of a name would mix.
test("a class of a shared sheet is defined by no other", () => {
  const owners = new Map<string, Set<string>>();
  for (const [path, text] of sheets)
    for (const [, name = ""] of text.matchAll(/^(?:\.pane)?(\.[\w-]+)(?:,| \{)$/gm))
      owners.set(name, (owners.get(name) ?? new Set()).add(path));
  expect(owners.get(".shell")).toEqual(new Set(["styles/base.css"]));
  const isShared = (paths: Set<string>) => [...paths].some((path) => path.startsWith("styles/"));
  expect([...owners].filter(([, paths]) => paths.size > 1 && isShared(paths))).toEqual([]);
});
