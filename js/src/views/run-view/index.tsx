import { useMemo, useState } from "preact/hooks";
import { readBundle } from "../../data/bundle";
import { useResource, useSession } from "../../data/hooks";
import { OVERVIEW } from "../../data/session";
import { integer } from "../../lib/format";
import { lineKey } from "../../lib/lowering/lowering";
import { viewer } from "../../mount";
import findingStyles from "../../styles/findings.css";
import flameStyles from "../../styles/flame.css";
import loweringStyles from "../../styles/lowering.css";
import memoryStyles from "../../styles/memory.css";
import shadedStyles from "../../styles/shaded.css";
import timelineStyles from "../../styles/timeline.css";
import { ShadedSource } from "../../ui/code/ShadedSource";
import { PROBLEM_COLUMNS } from "../../ui/columns";
import { Absent, Clipped, Note, Pending, Search, Tabs } from "../../ui/controls";
import { DataTable } from "../../ui/DataTable";
import { AdvisedFindings } from "../../ui/Findings";
import type { Target } from "../../ui/heap/HeapPane";
import { Place } from "../../ui/Place";
import { Prose } from "../../ui/Prose";
import { Back, Headline, Lead, Notes, Shell } from "../../ui/Shell";
import { Budget } from "./Budget";
import { lineColumns, moduleColumns, stepColumns } from "./columns";
import { Compiles, Kernels, Ops, partsOf, Spans } from "./OfLine";
import { RunMemory } from "./RunMemory";
import styles from "./run.css";
import type { Line, Overview } from "./tables";

const OF_LINE = ["Ops", "Kernels", "Timeline", "Compiles"];

interface At {
  file: string | null;
  line: number | null;
}
const placed = <T extends At>(rows: T[]) =>
  rows.filter((row): row is T & { file: string; line: number } => !!row.file && row.line !== null);
const isAt = (one: At, other?: At) => one.file === other?.file && one.line === other.line;

function RunView({ overview }: { overview: Overview }) {
  const { lines, findings, modules, steps, problems, meta } = overview;
  const session = useSession();
  const [query, setQuery] = useState("");
  const finding = findings[session.finding ?? -1];
  /** Where the timeline and the memory were sent, by each other or by a finding. */
  const [span, setSpan] = useState<number>();
  const [target, setTarget] = useState<Target>();
  /** A line of the source that was picked, and has no row. */
  const [bare, setBare] = useState<string>();
  const shown = useMemo(() => {
    const stepNs = lines.reduce((sum, line) => sum + line.self_ns, 0) || 1;
    return {
      timed: placed(lines).map((line) => ({ ...line, duration_ns: line.self_ns })),
      marks: placed(findings),
      lines: lineColumns(stepNs),
      modules: moduleColumns(stepNs),
      steps: stepColumns(steps),
    };
  }, [overview]);

  // Until a line is selected, it is that of the first warning, or else the costliest.
  const lead = findings.find((each) => each.severity !== "info");
  const selected = lines.find(({ id }) => id === session.selection.at(-1));
  const isAbsent = session.selection.length > 0 && !selected;
  const isBare = bare !== undefined && !session.selection.length;
  const costliest = lines.find(({ file }) => file) ?? lines[0];
  const usual =
    lines.find((each) => isAt(each, finding ?? lead)) ?? (finding?.file ? undefined : costliest);
  const line = selected ?? (isAbsent || isBare ? undefined : usual);
  const parts = useMemo(() => partsOf(overview, line), [overview, line]);
  const pointed = finding && !selected && finding.file ? finding : line;
  const lit = useMemo(
    () => new Set(isBare ? [bare] : placed(pointed ? [pointed] : []).map(lineKey)),
    [pointed, isBare, bare],
  );

  const tabs = [
    { name: "Lines", count: lines.length },
    { name: "Ops", count: parts.ops.length },
    ...(overview.kernels.length ? [{ name: "Kernels", count: parts.kernels.length }] : []),
    ...(meta.timeline ? [{ name: "Timeline" }] : []),
    ...(meta.memory ? [{ name: "Memory" }] : []),
    ...(overview.compiles.length ? [{ name: "Compiles", count: parts.compiles.length }] : []),
    ...(modules.length ? [{ name: "Modules", count: modules.length }] : []),
    { name: "Steps", count: meta.steps },
    ...(problems.length ? [{ name: "Problems", count: problems.length }] : []),
  ];
  const tab = tabs.find(({ name }) => name === session.tab)?.name ?? "Lines";

  function go(selection: number[], next = tab) {
    setBare(undefined);
    if (next !== tab || selection.join() !== session.selection.join())
      session.jump({ selection, tab: next });
  }
  const idsOf = (found?: Line) => (found ? [found.id] : []);
  function toMemory(selection: number[], to: Target) {
    setTarget(to);
    go(selection, "Memory");
  }

  function body() {
    const table = { label: tab, query, empty: "There are none." };
    if (OF_LINE.includes(tab) && isAbsent) return <Absent noun="line" />;
    if (OF_LINE.includes(tab) && !line && lines.length)
      return <Note>No time was recorded on this line.</Note>;
    switch (tab) {
      case "Ops":
        return <Ops parts={parts} query={query} />;
      case "Kernels":
        return <Kernels parts={parts} query={query} />;
      case "Compiles":
        return <Compiles parts={parts} query={query} />;
      case "Timeline":
        return (
          <Spans
            line={line}
            only={span}
            onSelect={go}
            onMemory={meta.memory ? (span) => toMemory(session.selection, { span }) : undefined}
          />
        );
      case "Memory":
        return (
          <RunMemory
            target={target}
            onSpan={(span, at) => {
              setSpan(span);
              go(idsOf(lines.find((each) => isAt(each, at))), "Timeline");
            }}
          />
        );
      case "Modules":
        return <DataTable {...table} rows={modules} columns={shown.modules} />;
      case "Problems":
        return <DataTable {...table} rows={problems} columns={PROBLEM_COLUMNS} />;
      case "Steps": {
        const cut =
          steps.length < meta.steps ? ` The first ${integer(steps.length)} are here.` : "";
        return (
          <>
            <Prose
              class="caption"
              text={`A step is ${meta.stepIs}. Times elsewhere are the mean of the typical steps.${cut}`}
            />
            <DataTable {...table} rows={steps} columns={shown.steps} />
          </>
        );
      }
      default:
        return (
          <DataTable
            {...table}
            rows={lines}
            columns={shown.lines}
            isSelected={(row) => row === line}
            reveal={selected}
            onSelect={(row) => go([row.id])}
          />
        );
    }
  }

  return (
    <Shell
      header={<Headline figures={meta.headline} title={meta.title} />}
      extent={{ shown: lines.length, total: meta.total, noun: "line" }}
      hasBack
    >
      <Lead text={meta.verdict} />
      <Budget parts={overview.parts} />
      <Notes notes={meta.notes} />
      <div class="answer">
        <AdvisedFindings
          findings={findings}
          ifNone={meta.ifNone}
          query=""
          isAbout={
            selected || isAbsent || isBare
              ? (each) =>
                  selected
                    ? isAt(each, selected)
                    : isBare && placed([each]).map(lineKey)[0] === bare
              : undefined
          }
          onChoose={(chosen) => {
            const { heap, moment } = chosen;
            const ids = idsOf(lines.find((each) => isAt(each, chosen)));
            if (meta.memory && heap !== null && moment !== null) toMemory(ids, { heap, moment });
            else go(ids);
          }}
        />
        {shown.timed.length ? (
          <div class="shaded">
            <ShadedSource
              lines={shown.timed}
              marks={shown.marks}
              texts={meta.texts}
              lit={lit}
              query=""
              onPick={(key) => {
                const found = shown.timed.find((each) => lineKey(each) === key);
                go(idsOf(found), tab === "Lines" || OF_LINE.includes(tab) ? tab : "Ops");
                if (!found) setBare(key);
              }}
            />
          </div>
        ) : (
          <Note>None of the time has a line of yours.</Note>
        )}
      </div>
      <div class="bar tabbed">
        <Tabs
          label="Views"
          tabs={tabs}
          value={tab}
          onChange={(name) => name !== tab && session.jump({ tab: name })}
        />
        <span class="line">
          <Back />
          <Search label="Search" value={query} onInput={setQuery} />
        </span>
      </div>
      {OF_LINE.includes(tab) && line?.file && (
        <div class="bar subject">
          <Place at={line} />
          <Clipped class="fill mono" text={line.code} />
        </div>
      )}
      <div
        class={/^(Kernels|Compiles|Timeline|Memory)$/.test(tab) ? "pane whole" : "pane under"}
        role="tabpanel"
        key={tab}
      >
        {body()}
      </div>
    </Shell>
  );
}

function App() {
  const overview = useResource(OVERVIEW, readBundle<Overview>);
  if (!overview.value) return <Pending resource={overview} />;
  return <RunView overview={overview.value} />;
}

export default viewer(
  App,
  timelineStyles +
    findingStyles +
    loweringStyles +
    shadedStyles +
    memoryStyles +
    flameStyles +
    styles,
);
