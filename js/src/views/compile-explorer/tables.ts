// The rows that widgets/compile_explorer.py sends. docs/tables.md describes each column.
import type { Step } from "../../lib/history";
import type { Op, Rank } from "../../lib/ranks";
import type { Frame } from "../../lib/trie";
import type { Problem } from "../../ui/columns";

type Text = string | null;
type Num = number | null;

export interface Located {
  file: Text;
  line: Num;
  function: Text;
  code: Text;
}

export interface Compile {
  id: number;
  rank: Num;
  run: number;
  compile_id: Text;
  function: Text;
  wraps: Text;
  file: Text;
  line: Num;
  status: Text;
  breaks: number;
  attempts: Num;
  recompile: boolean;
  duration_ns: Num;
  backward_ns: Num;
  graph_ops: Num;
  guards: Num;
  cache: Text;
  fail_type: Text;
  fail_reason: Text;
  fail_file: Text;
  fail_line: Num;
  fail_code: Text;
  restart_reasons: Text;
}

export interface Failure extends Located {
  kind: Text;
  reason: Text;
  count: number;
  compiles: ArrayLike<number> | null;
}

export interface Finding extends Located {
  id: number;
  rule: Text;
  severity: Text;
  count: number;
  cost_ns: Num;
  message: Text;
  advice: Text;
  ranks: ArrayLike<number> | null;
  compiles: ArrayLike<number> | null;
  evidence: ArrayLike<string> | null;
  artifact: Num;
}

export interface ExportGuard extends Located {
  id: number;
  kind: Text;
  expression: Text;
  value: Text;
  locals: ArrayLike<string> | null;
  sources: ArrayLike<string> | null;
}

export interface Expression extends Located {
  guard: number;
  depth: number;
  expression: Text;
  op: Text;
}

export interface FakeKernel extends Located {
  kind: Text;
  op: Text;
  reason: Text;
}

export interface Divergence {
  check: string;
  ranks: ArrayLike<number>;
  detail: Text;
  baseline: boolean;
  position: number;
  compile: Num;
  compile_id: Text;
  start: number;
  steps: ArrayLike<string>;
  baseline_steps: ArrayLike<string>;
}

export interface Parity {
  rank: Num;
  compile: Num;
  compile_id: Text;
  offset: Num;
  missing_waits: Num;
}

export interface GraphRuntime {
  run: number;
  compile_id: Text;
  direction: Text;
  fastest_rank: Num;
  fastest_ns: number;
  median_ns: number;
  slowest_rank: Num;
  slowest_ns: number;
}

export interface GraphBreak extends Located {
  id: number;
  compile: Num;
  reason: Text;
  explanation: Text;
  hint: Text;
  url: Text;
}

export interface Recompile extends Located {
  compile: Num;
  against: Text;
  guard: Text;
  cause: Text;
  nearest: boolean;
  hint: Text;
}

export interface Overview {
  meta: {
    title: string;
    note: Text;
    headline: { text: string; tone: string }[];
    /** The tables that the explorer was given. An absent one is not known to be empty. */
    given: string[];
    detail: boolean;
    timeline: boolean;
    /** The compiles that have graphs; `null` stands for what is outside any. */
    lowered: (number | null)[];
    changedKeys: boolean;
    /** Whether anything was logged outside a compile. */
    outside: boolean;
    /** The compile to show while nothing is selected. */
    lead: Num;
    /** For a file's name, the id of its text. */
    sources: [string, number][];
    /** For the path of a source, how it reads: `In[3]` for a cell. */
    names: Record<string, string>;
    /** The artifacts that hold an exported program. */
    programs: number[];
    shown: number;
    total: number;
  };
  compiles: Compile[];
  findings: Finding[];
  failures: Failure[];
  recompile_history: Step[];
  export_guards: ExportGuard[];
  export_stacks: (Frame & { guard: number })[];
  expressions: Expression[];
  fake_kernels: FakeKernel[];
  ranks: Rank[];
  rank_checks: { check: string; result: string; detail: Text }[];
  divergence: Divergence[];
  collective_parity: Parity[];
  graph_runtimes: GraphRuntime[];
  op_runtimes: Op[];
  graph_breaks: GraphBreak[];
  recompiles: Recompile[];
  stacks: Frame[];
  break_stacks: Frame[];
  problems: Problem[];
}

export interface Artifact {
  id: number;
  rank: Num;
  run: number;
  attempt: Num;
  name: Text;
  step: Text;
  direction: Text;
  subgraph: Text;
  language: Text;
  bytes: Num;
}

export interface Metric {
  phase: Text;
  name: Text;
  value: Text;
  number: Num;
}

export interface Guard extends Located {
  depth: number;
  kind: Text;
  source: Text;
  guard: Text;
}

export interface SymbolEvent extends Located {
  attempt: Num;
  kind: Text;
  symbol: Text;
  expression: Text;
  value: Text;
  range: Text;
  source: Text;
}

export interface Tensor {
  attempt: Num;
  source: Text;
  shape: Text;
  stride: Text;
  dtype: Text;
  device: Text;
  requires_grad: boolean;
}

/** All about one compile. Without a `Detail` in Python it has only artifacts. */
export interface Details {
  artifacts: Artifact[];
  metrics?: Metric[];
  guards?: Guard[];
  symbols?: SymbolEvent[];
  tensors?: Tensor[];
  links?: { name: Text; url: Text }[];
  fake_kernels?: FakeKernel[];
}
