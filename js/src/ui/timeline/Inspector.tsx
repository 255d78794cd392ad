// What is selected in a timeline: a span with its args and stack, or a range with its totals.
import { useEffect, useState } from "preact/hooks";
import { counted, duration, integer } from "../../lib/format";
import { indentJson } from "../../lib/lines";
import type { Total } from "../../lib/timeline/layer";
import type { Inspected, TimelineModel } from "../../lib/timeline/model";
import { numberColumn, textColumn } from "../columns";
import { Middle, Note } from "../controls";
import { type Column, DataTable } from "../DataTable";
import { type Chooser, useModel } from "./hooks";

const isMerged = (row: Total) => row.name === null;
const COLUMNS: Column<Total>[] = [
  textColumn("Name", 200, 1, (row) => row.name ?? "(merged in this saved copy)"),
  numberColumn("Count", 76, (row) => row.count),
  numberColumn("Self", 80, (row) => (isMerged(row) ? null : row.self), duration),
  numberColumn("Total", 80, (row) => (isMerged(row) ? null : row.total), duration),
  numberColumn("Mean", 80, (row) => (isMerged(row) ? null : row.total / row.count), duration),
];

function RangeTotals({ model, region }: { model: TimelineModel; region: number[] }) {
  const [totals, setTotals] = useState<Total[] | string>("Adding up…");
  const { isSummary } = model;
  useEffect(() => {
    let current = true;
    model.totals(region).then(
      (rows) => current && setTotals(rows.sort((a, b) => b.self - a.self)),
      (error: Error) => current && setTotals(error.message),
    );
    return () => {
      current = false;
    };
  }, [model, region, isSummary]);
  if (typeof totals === "string") return <Note>{totals}</Note>;
  const count = totals.reduce((sum, row) => sum + row.count, 0);
  return (
    <>
      <p class="bar">
        <b>
          {totals.some(isMerged) && "About "}
          {counted(count, "span")} in {duration((region[1] ?? 0) - (region[0] ?? 0))}
        </b>
        <span class="dim">A span that touches the range counts whole.</span>
      </p>
      <DataTable
        label="Totals of the range"
        rows={totals}
        columns={COLUMNS}
        query=""
        empty="Nothing ran on these tracks in this range."
        onSelect={({ name }) => name !== null && model.search(`"${name}"`)}
      />
    </>
  );
}

/** Top-level keys and their values, cut from the text so that 64-bit integers stay exact. */
function argRows(json: string): [string, string][] {
  const entries = indentJson(json)
    .slice(2, -2)
    .split(/,\n(?= {2}")/);
  return entries.flatMap((entry): [string, string][] => {
    const [, key, value] = /^ {2}("(?:[^"\\]|\\.)*"): (.*)$/s.exec(entry) ?? [];
    if (!key || !value) return [];
    const text =
      value[0] === '"' ? JSON.parse(value) : value.replace(/,\n */g, ", ").replace(/\n */g, "");
    return [[JSON.parse(key), text]];
  });
}

function SpanFacts({ inspected, chooser }: { inspected: Inspected; chooser: Chooser }) {
  const { id, spot, span, ancestors, arrows, error } = inspected;
  if (!spot) return <Note>{error ?? "Looking it up…"}</Note>;
  const facts: [string, string | null | undefined][] = [
    ["Duration", duration(spot.end - spot.start)],
    ["Self", span && duration(span.self_ns)],
    ["Start", `${integer(spot.start)} ns into this timeline`],
    ["Category", span?.category],
    ["id", `${id}`],
    ...argRows(span?.args ?? "{}"),
  ];
  const link = (to: number, name: string | null, key: string) => (
    <button key={key} type="button" class="link line" onClick={() => chooser.select([to])}>
      <Middle text={name ?? ""} />
    </button>
  );
  const before = arrows.filter((arrow) => arrow.target === id);
  const after = arrows.filter((arrow) => arrow.target !== id);
  return (
    <div class="facts">
      <b class="text whole-name">{spot.name}</b>
      <dl>
        {facts.flatMap(([name, value], n) =>
          value
            ? [
                <dt key={`k${n}`}>{name}</dt>,
                <dd key={`v${n}`} class="text">
                  {value}
                </dd>,
              ]
            : [],
        )}
      </dl>
      <div class="related">
        {error && <p class="dim">Args and stack: {error}</p>}
        {before.length > 0 && <p class="dim">Comes from</p>}
        {before.map((arrow, n) => link(arrow.source, arrow.source_name, `from${n}`))}
        {after.length > 0 && <p class="dim">Leads to</p>}
        {after.slice(0, 50).map((arrow, n) => link(arrow.target, arrow.target_name, `to${n}`))}
        {after.length > 50 && <p class="dim">and {integer(after.length - 50)} more</p>}
        {ancestors.length > 0 && <p class="dim">Inside</p>}
        {ancestors.map((above) => link(above.id, above.name, `in${above.id}`))}
      </div>
    </div>
  );
}

export function Inspector({ model, chooser }: { model: TimelineModel; chooser: Chooser }) {
  const { kind, of: region } = chooser.region;
  if (kind === "range" && region) return <RangeTotals model={model} region={region} />;
  return <Selected model={model} chooser={chooser} />;
}

function Selected({ model, chooser }: { model: TimelineModel; chooser: Chooser }) {
  useModel(model);
  if (!model.inspected)
    return <Note>Click a span for its args and stack, or drag over a range for its totals.</Note>;
  return <SpanFacts inspected={model.inspected} chooser={chooser} />;
}
