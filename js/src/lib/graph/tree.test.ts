import { expect, test } from "vitest";
import { Graph } from "./graph";
import { flatten, Layouts } from "./layout";
import { MOST_CHILDREN, Tree } from "./tree";

/** A chain of nodes, each given as `op` or `op@scope`. */
function chain(specs, more = []) {
  const nodes = specs.map((spec, id) => {
    const [op, scope = null] = spec.split("@");
    return { id, name: `n${id}`, op, scope, shape: "[2]", kind: op === "w" ? "parameter" : "op" };
  });
  const edges = nodes.slice(1).map(({ id }) => ({ source: id - 1, target: id }));
  return new Tree(new Graph(nodes, [...edges, ...more]));
}
const range = (count) => Array.from({ length: count }, (_, n) => n);
const top = (tree) => tree.root.children.map(({ label, times }) => `${label}×${times}`);
const groups = (item) => (item.children.length ? [item, ...item.children.flatMap(groups)] : []);

test("equal layers fold, with the ops that lie between them", () => {
  const layers = range(32).flatMap((n) => [`mm@h.${n}`, `relu@h.${n}`, "add@h"]);
  expect(top(chain([...layers.slice(0, -1), "sum"]))).toEqual(["h.0…31×32", "×1"]);
});

test("a layer that differs stays apart", () => {
  const specs = range(4).flatMap((n) => [`mm@${n}`, `${n ? "relu" : "gelu"}@${n}`]);
  expect(top(chain(specs))).toEqual(["0×1", "1…3×3"]);
});

test("scopes with slashes keep their dots", () => {
  expect(top(chain(["a@jit/fusion.1", "b@jit/fusion.1", "c"]))[0]).toBe("jit/fusion.1×1");
});

test("a parameter is tucked into its user", () => {
  const tree = chain(["w", "mm"]);
  expect(tree.order).toEqual([1]);
  expect(tree.graph.hosts(0)).toEqual([1]);
});

test.each([61, 1801, 50_000])("%i loose nodes are all kept, in small groups", (count) => {
  const tree = chain(range(count).map(() => "add"));
  expect(tree.order).toEqual(range(count));
  expect(groups(tree.root).every(({ children }) => children.length <= MOST_CHILDREN)).toBe(true);
});

test("an open group holds its boxes, and dense edges are all drawn", () => {
  const dense = range(30).flatMap((a) => range(a).map((b) => ({ source: b, target: a })));
  const tree = chain([...range(30).map((n) => `op${n}@inner`), "sum"], dense);
  const inner = tree.root.children[0];
  const boxes = flatten(new Layouts(tree).of(tree.root, new Set([inner])));
  const outer = boxes.get(inner);
  expect(outer.inside.lines).toHaveLength(dense.length);
  for (const { x, y, width, height } of inner.children.map((child) => boxes.get(child))) {
    expect(x >= outer.x && x + width <= outer.x + outer.width).toBe(true);
    expect(y >= outer.y && y + height <= outer.y + outer.height).toBe(true);
  }
});

test("an edge that passes outside every box is inside the drawing", () => {
  for (const [source, target] of [
    [0, 5],
    [1, 4],
  ]) {
    const specs = ["a", "a_much_longer_name", "c", "an_even_longer_name_than_that", "e", "f"];
    const tree = chain(specs, [{ source, target }]);
    const { width, lines } = new Layouts(tree).of(tree.root, new Set());
    const xs = lines.flatMap(({ path }) => path.match(/-?[\d.]+(?=,)/g).map(Number));
    expect(Math.min(...xs)).toBeGreaterThan(0);
    expect(Math.max(...xs)).toBeLessThan(width);
  }
});
