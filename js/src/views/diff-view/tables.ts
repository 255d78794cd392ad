// What widgets/diff_view.py sends.

type Both<Name extends string, T> = Record<`${"before" | "after"}_${Name}`, T | null>;

export interface Row {
  id: number;
  change: string;
}
interface Placed extends Row {
  file: string | null;
  line: number | null;
}
type Typed = Both<"shape" | "dtype", string> & { name: string | null; what: string | null };

export interface Total {
  name: string;
  unit: "count" | "ns" | "bytes";
  before: number | null;
  after: number | null;
  delta: number | null;
}
export type Finding = Placed &
  Record<"rule" | "severity" | "code" | "message" | "advice", string | null> &
  Both<"count", number>;
export type Compile = Placed &
  Record<"function" | "wraps" | "what", string | null> &
  Record<"rank" | "delta_ns", number | null> &
  Both<"compile_id" | "status", string> &
  Both<"graph_ops" | "duration_ns", number>;
export type Artifact = Row &
  Record<"compile_id" | "function" | "wraps" | "name" | "direction" | "language", string | null> &
  Record<"compile" | "lines_removed" | "lines_added", number | null>;
export type Op = Row &
  Record<"name" | "category", string | null> &
  Record<"delta_ns" | "spread_ns", number | null> &
  Both<"calls" | "ns", number>;
export type Node = Placed & Typed & Record<"op" | "scope", string | null> & Both<"text", string>;
export type Buffer = Placed &
  Typed & { op_name: string | null; delta_bytes: number } & Both<"kind", string>;
export type Line = Both<"line", number> & Both<"text", string>;
export type FlameNode = { id: number; parent: number; name: string | null } & Both<
  "cpu" | "device",
  number
>;

export interface Tables {
  findings: Finding;
  compiles: Compile;
  artifacts: Artifact;
  ops: Op;
  nodes: Node;
  buffers: Buffer;
}
export type Name = keyof Tables;

export type Overview = { [N in Name]?: Tables[N][] } & {
  totals: Total[];
  meta: {
    title: string;
    headline: string;
    notes: string[];
    tables: Name[];
    /** The table whose ids the selection holds. */
    main: Name;
    aligned: boolean;
    flame: boolean;
    total: number;
  };
};
