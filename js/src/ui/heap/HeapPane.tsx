import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { readBundle } from "../../data/bundle";
import { useResource, useSession, useTabOfSelection } from "../../data/hooks";
import { allocationsOf, type HeapBundle, momentOf, timeAt } from "../../lib/allocations";
import type { Finding } from "../../lib/findings";
import { bytes, duration } from "../../lib/format";
import { highest, isPicked } from "../../lib/ledger";
import { nextSelection } from "../../lib/rows";
import { filterRows } from "../../lib/search";
import { PROBLEM_COLUMNS } from "../columns";
import { Absent, Note, Pending, Search, Select, type Tab, Tabs } from "../controls";
import { DataTable } from "../DataTable";
import { AdvisedFindings } from "../Findings";
import { useCursor, useHeld } from "../memory/cursor";
import { Coverage, HeldFlame, HeldLines, HeldModules, HeldSource } from "../memory/Holders";
import { MemoryChart } from "../memory/MemoryChart";
import { type At, OpenSource } from "../Place";
import { Notes } from "../Shell";
import { Sources } from "../Where";
import { AllocationDetail, AllocationList, SITE_FIELDS } from "./AllocationList";
import { Segments } from "./Segments";
import type { Overview } from "./tables";

const OF_THE_CURSOR = ["Lines", "Modules", "Alive", "Flame graph", "Source"];
const SOURCE_ADVICE =
  "To show it, load the snapshot with source_root= set to the folder of your code.";

/** Where to put the cursor: at a moment, or after an op of the run's profile. */
export interface Target {
  heap?: number;
  moment?: number;
  span?: number;
}

export interface Links {
  target?: Target;
  /** Shows a span of the run's profile, which counts for this line. */
  onSpan?(span: number, at: At): void;
}

type Props = Links & { overview: Overview };

interface HeapProps extends Props {
  heap: HeapBundle;
  onHeap(target: Target): void;
}

/** The heap that has the last selected allocation. */
function heapOf({ heaps }: Overview["meta"], selection: number[]) {
  const id = selection.at(-1) ?? -1;
  return heaps.find(({ first, last }) => first <= id && id <= last);
}

function targetOf({ heap, moment }: Finding): Target | undefined {
  return heap !== null && moment !== null ? { heap, moment } : undefined;
}

function Heap({ overview, heap, target, onHeap, onSpan }: HeapProps) {
  const { meta, findings, problems } = overview;
  const session = useSession();
  const ledger = useMemo(() => allocationsOf(heap), [heap]);
  const peak = useMemo(() => highest(ledger.total), [ledger]);
  const cursor = useCursor(peak.step, heap.meta.heap);
  useEffect(() => {
    const moment = target?.span === undefined ? target?.moment : momentOf(ledger, target.span);
    if (moment !== undefined) goTo(moment);
  }, [target]);
  const [query, setQuery] = useState("");
  const [opened, setOpened] = useState<At>();
  const found = useMemo(() => {
    const sites = query.trim() && new Set(filterRows(ledger.sites, SITE_FIELDS, query));
    return sites ? Uint8Array.from(ledger.sites, (site) => Number(sites.has(site))) : undefined;
  }, [ledger, query]);
  const held = useHeld(ledger, cursor.pick, found);
  const sources = useMemo(() => new Map(meta.files.map((file, id) => [file, id])), [meta]);
  const marks = useMemo(
    () => [
      ...heap.steps.map(({ step, end }) => ({
        step: end,
        kind: "boundary" as const,
        title: `Step ${step} ends`,
      })),
      ...heap.failures.map((each) => ({
        step: each.moment,
        kind: "no-room" as const,
        title: `Out of memory, asking for ${bytes(each.bytes)}`,
      })),
    ],
    [heap],
  );

  const { selection } = session;
  const selected = useMemo(() => new Set(selection), [selection]);
  const current = useMemo(() => {
    const row = ledger.id.indexOf(selection.at(-1) ?? -1);
    return row < 0 ? undefined : row;
  }, [ledger, selection]);
  const life =
    current === undefined
      ? undefined
      : { start: ledger.start[current] ?? 0, end: ledger.end[current] ?? 0 };
  const choose = (row: number, additive: boolean) =>
    session.select(nextSelection(selection, [ledger.id[row] as number], additive));
  useEffect(() => {
    if (life && !isPicked(life.start, life.end, cursor.pick)) cursor.setStep(life.start);
    setOpened(undefined);
  }, [current]);

  const tabs = [
    meta.ifNone !== null && { name: "Findings", count: findings.length },
    { name: "Lines" },
    ledger.sites.some((site) => site.module) && { name: "Modules" },
    { name: "Alive" },
    { name: "Flame graph" },
    { name: "Source" },
    heap.segments.length > 0 && { name: "Segments", count: heap.segments.length },
    problems.length > 0 && { name: "Problems", count: problems.length },
  ].filter((each) => each !== false) as Tab[];
  const tab =
    (tabs.find(({ name }) => name === session.tab) ?? tabs.find(({ count }) => count !== 0))
      ?.name ?? "";

  useTabOfSelection(current !== undefined && tab === "Findings" && "Alive");

  // Whoever moves the cursor wants to see what is there, unless a finding moved it.
  const explained = useRef(cursor.pick.to);
  useEffect(() => {
    const hasMoved = cursor.isRange || cursor.step !== explained.current;
    if (hasMoved && !OF_THE_CURSOR.includes(tab) && current === undefined) session.openTab("Lines");
  }, [cursor.pick]);

  function explain(finding: Finding) {
    session.select([]);
    const to = targetOf(finding);
    if (to) onHeap(to);
  }
  function goTo(moment: number) {
    explained.current = moment;
    cursor.setStep(moment);
  }
  function openSource(at: At) {
    setOpened(at);
    session.jump({ tab: "Source" });
  }

  function body() {
    switch (tab) {
      case "Findings":
        return (
          <AdvisedFindings
            findings={findings}
            ifNone={meta.ifNone ?? []}
            query={query}
            onChoose={explain}
          />
        );
      case "Lines":
        return <HeldLines held={held} onOpen={openSource} />;
      case "Modules":
        return <HeldModules held={held} />;
      case "Alive":
        return (
          <AllocationList {...{ ledger, selected, current }} rows={held.rows} onChoose={choose} />
        );
      case "Flame graph":
        return <HeldFlame held={held} />;
      case "Source": {
        const at = opened ?? ledger.sites[ledger.site[current ?? -1] ?? -1];
        return <HeldSource {...{ held, sources, at }} onOpen={setOpened} advice={SOURCE_ADVICE} />;
      }
      case "Segments":
        return <Segments heap={heap} ledger={ledger} onChoose={choose} />;
      default:
        return (
          <DataTable label={tab} rows={problems} columns={PROBLEM_COLUMNS} query={query} empty="" />
        );
    }
  }

  const step = heap.steps.find(({ start, end }) => start <= cursor.step && cursor.step <= end);
  const time = timeAt(heap.times, cursor.step);
  const about = cursor.step
    ? [time !== null && duration(time), step && `step ${step.step}`]
    : ["when the recording began"];
  // Of the selected allocation, or else of the latest one at the cursor.
  const row = current ?? ledger.start.findLastIndex((start) => start <= cursor.step);
  const [span = -1, site] = [ledger.span[row], ledger.sites[ledger.site[row] ?? -1]];
  const toTimeline = onSpan && site && span >= 0 && (
    <button type="button" class="link nowrap" onClick={() => onSpan(span, site)}>
      Show in timeline
    </button>
  );
  return (
    <OpenSource.Provider value={openSource}>
      <Sources.Provider value={sources}>
        {ledger.total.length > 1 && (
          <MemoryChart
            {...{ ledger, cursor, found, marks }}
            noun="moment"
            peak={{ ...peak, label: `peak ${bytes(peak.bytes)}` }}
            about={about.filter(Boolean).join(", ")}
            chosen={life}
            onEscape={() => session.select([])}
            tools={current === undefined && toTimeline}
            legend={<span class="caveat">Drag for a moment, with Shift for a range</span>}
          />
        )}
        <div class="bar tabbed">
          <Tabs label="Views" tabs={tabs} value={tab} onChange={(name) => session.openTab(name)} />
          {meta.heaps.length > 1 && (
            <Select
              label="Device"
              value={`${heap.meta.heap}`}
              options={meta.heaps.map(({ id, name }) => [name, `${id}`])}
              onChange={(id) => onHeap({ heap: Number(id) })}
            />
          )}
          <Search label="Search" value={query} onInput={setQuery} />
        </div>
        {OF_THE_CURSOR.includes(tab) && (
          <Coverage held={held} cursor={cursor} noun="allocation" isFiltered={!!found} />
        )}
        <div class={tab === "Findings" ? "pane whole" : "pane steady"} role="tabpanel" key={tab}>
          {body()}
        </div>
        {selection.length > 0 && current === undefined && !heapOf(meta, selection) && (
          <Absent noun="allocation" />
        )}
        {current !== undefined && (
          <AllocationDetail ledger={ledger} row={current}>
            {toTimeline}
          </AllocationDetail>
        )}
      </Sources.Provider>
    </OpenSource.Provider>
  );
}

function OtherHeap({ id, ...props }: Omit<HeapProps, "heap"> & { id: number }) {
  const resource = useResource(`heap/${id}`, readBundle<HeapBundle>);
  if (resource.value) return <Heap {...props} heap={resource.value} />;
  const back = (
    <button type="button" class="link" onClick={() => props.onHeap({})}>
      Back to the fullest device
    </button>
  );
  return (
    <>
      <Pending resource={resource} />
      {resource.error && <Note>{back}</Note>}
    </>
  );
}

/** Its selection, of allocations, is that of the session around it. */
export function HeapPane(props: Props) {
  const { overview } = props;
  const { meta } = overview;
  const { selection, region, finding = -1, tab = "Findings" } = useSession();
  const [target, setTarget] = useState(props.target);
  const id = target?.heap ?? meta.heap;
  useEffect(() => setTarget(props.target), [props.target]);
  // A finding can also be chosen by a report's address, or by the notebook that was saved with it.
  useEffect(() => {
    const chosen = overview.findings[finding];
    if (chosen && tab === "Findings" && !region.kind && !props.target)
      setTarget((old) => targetOf(chosen) ?? old);
  }, [finding]);
  useEffect(() => {
    const holder = heapOf(meta, selection);
    if (holder && holder.id !== id) setTarget({ heap: holder.id });
  }, [selection.at(-1)]);
  const shared = { ...props, target, onHeap: setTarget };
  return (
    <>
      <Notes notes={meta.notes} />
      {id === meta.heap ? (
        <Heap key={id} {...shared} heap={overview} />
      ) : (
        <OtherHeap key={id} {...shared} id={id} />
      )}
    </>
  );
}
