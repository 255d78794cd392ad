// Where each box and edge goes. Every open group is laid out on its own, and an edge that leaves
// a group is drawn from the group's border. So opening one costs a few small layouts.
import dagre from "@dagrejs/dagre";
import { counted } from "../format";
import { opName, typeName } from "./graph";
import type { Item, Tree } from "./tree";

export const HEADER = 24;
const PADDING = 12;
const BOX_HEIGHT = 36;
const CHAR = 7.3;
const SMALL_CHAR = 6.1;
const WIDEST_TEXT = 34;
/** dagre adds a node for each rank that an edge crosses, and slows down with their number. */
const MOST_CROSSED = 360;

export interface Rect {
  x: number;
  y: number;
  width: number;
  height: number;
}
interface Point {
  x: number;
  y: number;
}
export interface Box extends Rect {
  item: Item;
  inside?: Layout;
}
export interface Line {
  from: Item;
  to: Item;
  /** The pairs of nodes that it stands for. */
  pairs: [number, number][];
  path: string;
  label?: Point & { text: string };
}
export interface Layout {
  width: number;
  height: number;
  boxes: Box[];
  lines: Line[];
}

const shorten = (text: string, most = WIDEST_TEXT) =>
  text.length > most ? `${text.slice(0, most / 2)}…${text.slice(1 - most / 2)}` : text;

/** The two lines of text in a box. */
export function captions(tree: Tree, item: Item): [string, string] {
  if (item.kind !== "node") {
    const times = item.times > 1 ? ` ×${item.times}` : "";
    return [shorten(item.label) + times, counted(item.end - item.start, "node")];
  }
  const { graph } = tree;
  const node = graph.node(item.node);
  if (node.kind !== "op") return [shorten(node.name ?? ""), node.kind];
  const tucked = new Set(graph.inputs[item.node]?.filter((each) => graph.isTucked(each))).size;
  const name = shorten(item.label || (node.name ?? ""));
  return [shorten(opName(node.op)), tucked ? `${name} ◆${tucked}` : name];
}

export class Layouts {
  private readonly cache = new Map<Item, { inside: (Layout | undefined)[]; layout: Layout }>();

  constructor(private readonly tree: Tree) {}

  of(group: Item, open: Set<Item>): Layout {
    const inside = group.children.map((each) => (open.has(each) ? this.of(each, open) : undefined));
    const known = this.cache.get(group);
    if (known?.inside.every((layout, index) => layout === inside[index])) return known.layout;
    const layout = this.layOut(group, inside);
    this.cache.set(group, { inside, layout });
    return layout;
  }

  private layOut(group: Item, inside: (Layout | undefined)[]): Layout {
    const { tree } = this;
    const drawing = new dagre.graphlib.Graph();
    drawing.setGraph({ nodesep: 18, edgesep: 10, ranksep: 22, marginx: PADDING, marginy: PADDING });
    const boxes = group.children.map((item, index): Box => {
      const [title, subtitle] = captions(tree, item);
      const layout = inside[index];
      const text = Math.max((title.length + 2) * CHAR, subtitle.length * SMALL_CHAR) + 16;
      const width = Math.max(text, layout?.width ?? 0);
      const height = layout ? layout.height + HEADER : BOX_HEIGHT;
      drawing.setNode(`${index}`, { width, height });
      return { item, inside: layout, x: 0, y: 0, width, height };
    });

    const links = linksIn(tree, group);
    const labelled = new Set<string>();
    const routed = shortest(links, boxes.length);
    const texts = links.map((link) => {
      const sources = [...new Set(link.pairs.map(([source]) => source))];
      const only = tree.graph.node(sources[0] as number);
      const text = sources.length > 1 ? `${sources.length} values` : shorten(typeName(only), 28);
      // One value is labelled once, however many use it.
      const key = `${link.from} ${sources}`;
      if (!routed.has(link)) return "";
      const shown = labelled.has(key) ? "" : text;
      labelled.add(key);
      const size = shown ? { width: shown.length * SMALL_CHAR, height: 12, labeloffset: 4 } : {};
      drawing.setEdge(`${link.from}`, `${link.to}`, size);
      return shown;
    });
    if (boxes.length) dagre.layout(drawing);

    // dagre's size leaves out an edge that passes outside every box, as a residual one does.
    const { width = 0, height = 0 } = drawing.graph();
    const bends = drawing.edges().flatMap((edge): Point[] => drawing.edge(edge).points);
    const left = Math.min(0, ...bends.map(({ x }) => x - PADDING));
    const right = Math.max(width, ...bends.map(({ x }) => x + PADDING));
    for (const bend of bends) bend.x -= left;

    for (const [index, box] of boxes.entries()) {
      const { x, y } = drawing.node(`${index}`);
      [box.x, box.y] = [x - left - box.width / 2, y - box.height / 2];
    }
    const lines = links.map((link, index): Line => {
      const [from, to] = [boxes[link.from] as Box, boxes[link.to] as Box];
      const edge = routed.has(link) ? drawing.edge(`${link.from}`, `${link.to}`) : undefined;
      const text = texts[index];
      return {
        from: from.item,
        to: to.item,
        pairs: link.pairs,
        path: curve(from, to, edge?.points.slice(1, -1) ?? []),
        label: text ? { x: edge.x - left, y: edge.y, text } : undefined,
      };
    });
    return { width: right - left, height, boxes, lines };
  }
}

interface Link {
  from: number;
  to: number;
  pairs: [number, number][];
}

/** The edges between different children of a group, by the children's positions. */
export function linksIn(tree: Tree, group: Item): Link[] {
  const child = new Int32Array(group.end - group.start);
  for (const [index, { start, end }] of group.children.entries())
    child.fill(index, start - group.start, end - group.start);
  const links = new Map<number, Link>();
  for (const [offset, to] of child.entries()) {
    const target = tree.order[group.start + offset] as number;
    for (const source of tree.graph.inputs[target] ?? []) {
      const from = child[(tree.leaves[source]?.start ?? -1) - group.start];
      if (from === undefined || from === to) continue;
      const key = from * group.children.length + to;
      if (!links.has(key)) links.set(key, { from, to, pairs: [] });
      links.get(key)?.pairs.push([source, target]);
    }
  }
  return [...links.values()];
}

/** The links that dagre routes. The longest are drawn as plain curves, behind the boxes. */
function shortest(links: Link[], count: number): Set<Link> {
  const rank = new Int32Array(count);
  for (const { from, to } of links)
    if (from < to) rank[to] = Math.max(rank[to] as number, (rank[from] as number) + 1);
  const span = ({ from, to }: Link) =>
    Math.max(Math.abs((rank[to] as number) - (rank[from] as number)), 1);
  let crossed = 0;
  return new Set(
    [...links]
      .sort((one, other) => span(one) - span(other))
      .filter((link) => {
        crossed += span(link);
        return crossed <= MOST_CROSSED;
      }),
  );
}

/** From the bottom of one box to the top of the other, through the points between. */
function curve(from: Rect, to: Rect, between: Point[]): string {
  const isDown = from.y < to.y;
  const end = (box: Rect, toward: Point | undefined, isBottom: boolean) => {
    const reach = box.width / 2 - 10;
    const middle = box.x + box.width / 2;
    const x = Math.min(Math.max(toward?.x ?? middle, middle - reach), middle + reach);
    return { x, y: isBottom ? box.y + box.height : box.y };
  };
  const points = [end(from, between[0], isDown), ...between, end(to, between.at(-1), !isDown)];
  const round = (value: number) => Math.round(value * 10) / 10;
  return points
    .map(({ x, y }, index) => {
      const last = points[index - 1];
      if (!last) return `M${round(x)},${round(y)}`;
      const middle = round((last.y + y) / 2);
      return `C${round(last.x)},${middle} ${round(x)},${middle} ${round(x)},${round(y)}`;
    })
    .join("");
}

/** Where the contents of an open box start, within it. */
export const insetOf = (box: Box): Point => ({
  x: (box.width - (box.inside?.width ?? 0)) / 2,
  y: HEADER,
});

/** Every box that is drawn, in the whole drawing's coordinates, each group before its contents. */
export function flatten(layout: Layout, x = 0, y = 0, found = new Map<Item, Box>()) {
  for (const box of layout.boxes) {
    found.set(box.item, { ...box, x: box.x + x, y: box.y + y });
    const inset = insetOf(box);
    if (box.inside) flatten(box.inside, box.x + x + inset.x, box.y + y + inset.y, found);
  }
  return found;
}

/** The nearest box in a direction, for the arrow keys. */
export function neighbour(boxes: Iterable<Box>, from: Box, dx: number, dy: number) {
  let best: { box: Box; cost: number } | undefined;
  for (const box of boxes) {
    const across = box.x + box.width / 2 - from.x - from.width / 2;
    const [along, aside] = dx ? [across * dx, box.y - from.y] : [(box.y - from.y) * dy, across];
    const cost = along + Math.abs(aside) * (dx ? 4 : 0.3);
    if (along > 1 && cost < (best?.cost ?? Infinity)) best = { box, cost };
  }
  return best?.box;
}
