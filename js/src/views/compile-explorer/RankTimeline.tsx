import { useMemo } from "preact/hooks";
import { counted, duration } from "../../lib/format";
import { groupBy } from "../../lib/group";
import { type Bar, barsOf, type Op } from "../../lib/ranks";
import type { Choosing } from "./choosing";

// Ops shorter than this share of the axis are drawn together, which bounds the number of bars.
const FINEST = 1 / 300;

const endOf = (op?: Op) => (op ? op.start_ns + (op.duration_ns ?? 0) : 0);

function label({ op, count, duration: ns }: Bar): string {
  const more = count > 1 ? ` and ${counted(count - 1, "shorter op")}` : "";
  return `${op.compile_id}: ${op.name ?? "a fused kernel"} (${op.type})${more}, ${duration(ns)}`;
}

/** Each rank's estimated ops end to end, on one axis. */
export function RankTimeline(props: Choosing & { ops: Op[]; total: number }) {
  const { ops, selected, onSelect } = props;
  const { lanes, axis } = useMemo(() => {
    const each = [...groupBy(ops, ({ rank, run }) => `${rank} ${run}`).values()];
    const axis = each.reduce((most, own) => Math.max(most, endOf(own.at(-1))), 1);
    const lanes = each.map((own) => ({ last: own.at(-1) as Op, bars: barsOf(own, axis * FINEST) }));
    return { lanes, axis };
  }, [ops]);
  const percent = (ns: number) => `${(100 * ns) / axis}%`;
  const shown = new Set(lanes.map(({ last }) => last.rank)).size;
  return (
    <section class="rank-lanes" aria-label="Timeline of estimates">
      {lanes.map(({ last, bars }, lane) => (
        <div key={lane} class="line">
          <span class="step">
            {last.rank !== null && `rank ${last.rank} `}
            {(last.run > 0 || last.rank === null) && `run ${last.run}`}
          </span>
          <span class="fill lane">
            {bars.map((bar, index) => (
              <button
                key={index}
                type="button"
                tabIndex={-1}
                class={bar.op.type === "collective" ? "op collective" : "op"}
                style={{ left: percent(bar.start), width: percent(bar.duration) }}
                title={label(bar)}
                aria-pressed={selected.has(bar.op.compile ?? -1)}
                onClick={() => bar.op.compile !== null && onSelect([bar.op.compile], false)}
              />
            ))}
          </span>
          <span class="figure">{duration(endOf(last))}</span>
        </div>
      ))}
      <p class="line dim small">
        <span class="op key" /> compute <span class="op collective key" /> collective
        <span class="fill" />
        {shown < props.total &&
          `${shown} of ${counted(props.total, "rank")}, including the fastest and the slowest`}
      </p>
    </section>
  );
}
