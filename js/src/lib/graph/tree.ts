// A graph's nodes as a tree of groups: by scope, with repeats folded and long lists cut into runs.
import { type Graph, opName } from "./graph";

/** No group has more children, so no layout has more boxes. */
export const MOST_CHILDREN = 60;
const RUNS = 30;
const MOST_LOOSE = 6;
const LONGEST_PERIOD = 12;
const DEEPEST = 64;

export interface Item {
  kind: "node" | "scope" | "repeat" | "run";
  /** A scope's own part of the path. A node has one if it is alone in its scope. */
  label: string;
  children: Item[];
  parent?: Item;
  node: number;
  times: number;
  /** Its nodes are `order[start..end]`. */
  start: number;
  end: number;
  signature: number;
}

const item = (kind: Item["kind"], label: string, children: Item[] = [], node = -1): Item => ({
  kind,
  label,
  children,
  node,
  times: 1,
  start: 0,
  end: 0,
  signature: 0,
});

const NO_CHILDREN: Item[] = [];
const NO_REPEAT = { times: 1, length: 1 };

// 30 bits, which an engine holds in place. A larger number would be one more object for each item.
const mix = (hash: number, value: number) =>
  (Math.imul(hash ^ value, 16777619) ^ (hash >>> 15)) & 0x3fffffff;

const signatureOf = (items: Item[]) =>
  items.reduce((hash, { signature }) => mix(hash, signature), 0x011c9dc5);
const isScoped = ({ kind, label }: Item) => kind !== "run" && label !== "";

/** What repeats from here. A period may be several scopes, or a layer and the ops after it. */
function repeatAt(items: Item[], at: number): { times: number; length: number } {
  const first = items[at] as Item;
  const longest = Math.min(LONGEST_PERIOD, items.length - at - 1);
  for (let period = 1; isScoped(first) && period <= longest; period++) {
    let end = at + period;
    while (end < items.length && items[end]?.signature === items[end - period]?.signature) end++;
    if (end === at + period) continue;
    // The last layer need not be followed by the ops that lie between layers.
    const isOneLayer = !items.slice(at + 1, at + period).some(isScoped);
    const times = (isOneLayer ? Math.ceil : Math.floor)((end - at) / period);
    if (times > (first.kind === "node" ? 2 : 1))
      return { times, length: Math.min(times * period, end - at) };
  }
  return NO_REPEAT;
}

export class Tree {
  readonly root: Item;
  /** The nodes that have a box, group by group. */
  readonly order: number[] = [];
  readonly leaves: (Item | undefined)[];
  private readonly separator: string;
  private readonly signatures = new Map<string | null, number>();

  constructor(readonly graph: Graph) {
    this.leaves = new Array(graph.nodes.length);
    // HLO's names hold dots, and its scopes are joined with slashes.
    this.separator = graph.nodes.some(({ scope }) => scope?.includes("/")) ? "/" : ".";
    this.root = this.byScope();
    this.arrange(this.root);
    this.number(this.root);
  }

  /** The groups around a node, outermost first, without the root. */
  around(node: number): Item[] {
    const groups = [];
    for (let at = this.leaves[node]?.parent; at?.parent; at = at.parent) groups.unshift(at);
    return groups;
  }

  /** A scope that holds nearly everything says nothing while it is closed. */
  openAtFirst(): Set<Item> {
    const open = new Set<Item>();
    for (let at: Item | undefined = this.root; at && open.size < 3; ) {
      at = at.children.find(
        (each) => each.kind === "scope" && each.end - each.start > 0.8 * this.order.length,
      );
      if (at) open.add(at);
    }
    return open;
  }

  private byScope(): Item {
    const { graph, separator } = this;
    const root = item("scope", "");
    const scopes = new Map<string, Item>();
    const scopeOf = (path: string): Item => {
      if (!path) return root;
      let scope = scopes.get(path);
      if (!scope) {
        const isDeep = path.length > 2 * DEEPEST && path.split(separator).length > DEEPEST;
        const kept = isDeep ? path.split(separator, DEEPEST).join(separator) : path;
        const cut = kept.lastIndexOf(separator);
        scope = item("scope", kept.slice(cut + 1));
        scopeOf(kept.slice(0, Math.max(cut, 0))).children.push(scope);
        scopes.set(path, scope);
      }
      return scope;
    };
    const loose: Record<string, Item[]> = { inputs: [], unused: [] };
    for (let index = 0; index < graph.nodes.length; index++) {
      if (graph.isTucked(index)) continue;
      const { kind, scope } = graph.node(index);
      const leaf = item("node", "", NO_CHILDREN, index);
      this.leaves[index] = leaf;
      if (kind === "parameter" && !graph.inputs[index]?.length) loose.unused?.push(leaf);
      else if (kind === "input" && !scope) loose.inputs?.push(leaf);
      else scopeOf(scope ?? "").children.push(leaf);
    }
    const first = Object.entries(loose).flatMap(([name, leaves]) =>
      leaves.length > MOST_LOOSE ? [item("run", name, leaves)] : leaves,
    );
    root.children = first.concat(root.children);
    return root;
  }

  /** Returns what stands for `group` in its parent: a scope with one child gives way to it. */
  private arrange(group: Item): Item {
    if (group.kind === "node") {
      const { op, shape } = this.graph.node(group.node);
      group.signature = mix(mix(7, this.codeOf(op)), this.codeOf(shape));
      return group;
    }
    const { children } = group;
    for (let n = 0; n < children.length; n++) children[n] = this.arrange(children[n] as Item);
    group.signature = signatureOf(children);
    if (children.length > 1) group.children = this.intoRuns(this.folded(this.bundled(children)));
    const only = group.children[0];
    if (!only || group.children.length > 1 || group === this.root) return group;
    only.label = group.label + (group.label && only.label ? this.separator : "") + only.label;
    only.signature = group.signature;
    return only;
  }

  private codeOf(text: string | null): number {
    let code = this.signatures.get(text);
    if (code === undefined) {
      code = Math.imul(this.signatures.size + 1, 0x9e3779b1);
      this.signatures.set(text, code);
    }
    return code;
  }

  /** Among scopes, a long stretch of loose ops would hide the structure, and is closed too. */
  private bundled(items: Item[]): Item[] {
    if (items.every(({ kind }) => kind === "node")) return items;
    const result: Item[] = [];
    let loose: Item[] = [];
    const flush = () => {
      for (const each of loose.length > MOST_LOOSE ? [this.runOf(loose)] : loose) result.push(each);
      loose = [];
    };
    for (const each of items) {
      if (each.kind === "node" && !each.label && this.graph.node(each.node).kind === "op") {
        loose.push(each);
      } else {
        flush();
        result.push(each);
      }
    }
    flush();
    return result;
  }

  private folded(items: Item[]): Item[] {
    const result: Item[] = [];
    for (let at = 0; at < items.length; ) {
      const first = items[at] as Item;
      const { times, length } = repeatAt(items, at);
      if (times > 1) {
        const members = items.slice(at, at + length);
        const label = `${first.label}…${members.findLast(isScoped)?.label}`;
        const signature = mix(signatureOf(members), times);
        result.push({ ...item("repeat", label, this.intoRuns(members)), times, signature });
      } else result.push(first);
      at += length;
    }
    return result;
  }

  private runOf(members: Item[]): Item {
    const ends = [members[0], members.at(-1)].map((each) => this.nameOf(each as Item));
    const run = item("run", ends.join(" … "), this.intoRuns(members));
    return { ...run, signature: signatureOf(members) };
  }

  private intoRuns(items: Item[]): Item[] {
    if (items.length <= MOST_CHILDREN) return items;
    const size = Math.max(Math.ceil(items.length / RUNS), RUNS);
    const runs: Item[] = [];
    for (let at = 0; at < items.length; at += size) {
      const members = items.slice(at, at + size);
      runs.push(members.length > 1 ? this.runOf(members) : (members[0] as Item));
    }
    return runs;
  }

  private nameOf({ label, node }: Item): string {
    return label || (this.graph.node(node).name ?? opName(this.graph.node(node).op));
  }

  private number(group: Item): void {
    group.start = this.order.length;
    if (group.kind === "node") this.order.push(group.node);
    for (const child of group.children) {
      child.parent = group;
      this.number(child);
    }
    group.end = this.order.length;
  }
}
