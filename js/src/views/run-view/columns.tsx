import { compileName, duration, integer, percent, place } from "../../lib/format";
import { numberColumn, textColumn } from "../../ui/columns";
import type { Column } from "../../ui/DataTable";
import { Place } from "../../ui/Place";
import type { Compile, Line, Module, Op, Step } from "./tables";

const time = <T,>(label: string, value: (row: T) => number | null, width = 76) =>
  numberColumn(label, width, (row: T) => value(row) || null, duration);
const where = <T extends { file: string | null; line: number | null }>(): Column<T> => ({
  label: "Where",
  value: (row) => place(row) || "no line of yours",
  show: (row) => (row.file ? <Place at={row} /> : <span class="dim">no line of yours</span>),
  width: 120,
  grow: 1,
});

export const lineColumns = (stepNs: number): Column<Line>[] => [
  where(),
  textColumn("Code", 190, 3, (line) => line.code ?? line.function, "mono"),
  numberColumn("Share", 56, (line) => line.self_ns / stepNs, percent),
  time("Self", (line) => line.self_ns),
  time("With calls", (line) => line.total_ns, 84),
  time("Backward", (line) => line.backward_ns, 84),
  time("Python", (line) => line.python_ns),
  time("Waiting", (line) => line.wait_ns),
  time("Device", (line) => line.device_ns),
  time("Background", (line) => line.background_ns, 96),
  time("Not in steady steps", (line) => line.other_ns, 136),
];

export const OP_COLUMNS: Column<Op>[] = [
  textColumn("Name", 180, 2, (op) => op.name, "mono"),
  textColumn("Activity", 80, 0, (op) => op.activity),
  textColumn("Pass", 80, 0, (op) => op.direction),
  numberColumn("Calls", 64, (op) => op.calls && Math.round(op.calls * 10) / 10),
  time("Time", (op) => op.duration_ns),
];

export const COMPILE_COLUMNS: Column<Compile>[] = [
  textColumn("Id", 56, 0, (compile) => compile.compile_id),
  textColumn("Function", 100, 1, compileName, "mono"),
  where(),
  textColumn("Status", 80, 0, (compile) => compile.status),
  numberColumn("Ops", 56, (compile) => compile.graph_ops),
  time("Compiling", (compile) => compile.duration_ns, 88),
];

export const moduleColumns = (stepNs: number): Column<Module>[] => [
  textColumn("Path", 160, 2, (module) => module.path || "(the model)", "mono"),
  textColumn("Kind", 110, 1, (module) => module.kind),
  textColumn("Model", 110, 1, (module) => module.model),
  numberColumn("Share", 56, (module) => module.self_ns / stepNs, percent),
  time("Self", (module) => module.self_ns),
  time("With children", (module) => module.total_ns, 104),
  time("Forward", (module) => module.forward_ns),
  time("Backward", (module) => module.backward_ns, 84),
];

export function stepColumns(steps: Step[]): Column<Step>[] {
  const steady = steps.filter((step) => !step.warmup);
  const longest = steady.reduce((most, step) => Math.max(most, step.duration_ns), 1);
  return [
    numberColumn("Step", 56, (step) => step.step, integer),
    time("Time", (step) => step.duration_ns, 84),
    textColumn("Counts as", 96, 0, (s) =>
      s.warmup ? "warm-up" : s.typical ? "typical" : "steady",
    ),
    {
      label: "Against the longest steady step",
      width: 200,
      grow: 1,
      value: (step) => step.duration_ns,
      text: () => "",
      show: (step) => (
        <i
          class={step.warmup ? "length doing-compile" : "length doing-ops"}
          style={{ width: `${Math.min(100, (100 * step.duration_ns) / longest)}%` }}
        />
      ),
    },
  ];
}
