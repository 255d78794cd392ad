// Findings, of whichever kind of result: the list, and one of them in full.
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { useSession } from "../data/hooks";
import type { Finding } from "../lib/findings";
import { bytes, duration, integer, place } from "../lib/format";
import { type Field, filterRows, ranksField } from "../lib/search";
import { Status } from "./Badges";
import { Clipped, Note } from "./controls";
import { Entry } from "./Entry";
import { Prose } from "./Prose";
import { VirtualList } from "./VirtualList";
import { Where } from "./Where";

export const FINDING_FIELDS: Field<Finding>[] = [
  { label: "Severity", value: (f) => f.severity },
  { label: "Rule", value: (f) => f.rule },
  { label: "Where", value: place },
  { label: "Function", value: (f) => f.function },
  { label: "Code", value: (f) => f.code },
  { label: "Message", value: (f) => f.message },
  { label: "Figure", numeric: true, value: (f) => figureOf(f)[0] },
  ranksField((f) => f.ranks),
];

/** The figure by which it is ranked, and what that figure is. */
function figureOf(finding: Finding): [string, string] {
  if (finding.gain_ns) return [`−${duration(finding.gain_ns)}`, "The estimated saving in a step"];
  if (finding.gain_bytes)
    return [`−${bytes(finding.gain_bytes)}`, "The estimated saving at the peak"];
  if (finding.bytes !== null) return [bytes(finding.bytes), "The memory that it is about"];
  return [duration(finding.cost_ns), "The time that it cost in all"];
}

interface Props {
  findings: Finding[];
  /** What was checked and what could not be, for when there are none. */
  ifNone: string[];
  query: string;
  chosen?: Finding;
  onChoose(finding: Finding, additive: boolean): void;
}

/** Each distinct problem, the worst first, led by the user's own line. */
export function Findings({ findings, ifNone, chosen, query, onChoose }: Props) {
  const [cursor, setCursor] = useState(-1);
  const rows = useMemo(() => filterRows(findings, FINDING_FIELDS, query), [findings, query]);
  useLayoutEffect(() => setCursor(chosen ? rows.indexOf(chosen) : -1), [rows, chosen]);
  if (!findings.length) {
    return (
      <div class="note no-findings">
        {ifNone.map((sentence) => (
          <p key={sentence}>{sentence}</p>
        ))}
      </div>
    );
  }
  if (!rows.length) return <Note>Nothing matches “{query}”.</Note>;
  return (
    <VirtualList
      label="Findings"
      role="listbox"
      count={rows.length}
      rowHeight={46}
      cursor={cursor}
      onCursor={setCursor}
      onActivate={(index, additive) => onChoose(rows[index] as Finding, additive)}
      row={(index, props) => {
        const finding = rows[index] as Finding;
        const [figure, meaning] = figureOf(finding);
        const hasSubject = !!(finding.file || finding.code || finding.function);
        return (
          <div
            key={index}
            {...props}
            class={`${props.class} finding`}
            role="option"
            aria-selected={finding === chosen}
          >
            <Status tone={finding.severity} />
            {hasSubject && (
              <span class="line">
                {finding.file && <Where at={finding} />}
                {finding.code ? (
                  <Clipped class="fill mono strong" text={finding.code} />
                ) : (
                  <Clipped class="fill" text={finding.function && `in ${finding.function}`} />
                )}
              </span>
            )}
            {!hasSubject && <Prose class="clipped two-lines" text={finding.message} />}
            <span class="figure" title={meaning}>
              {figure}
            </span>
            <Clipped class="dim rule" text={finding.rule} />
            {hasSubject && <Prose class="clipped" text={finding.message} />}
            <span class="figure dim">{finding.count > 1 && `×${integer(finding.count)}`}</span>
          </div>
        );
      }}
    />
  );
}

type Explained = Pick<
  Finding,
  "rule" | "severity" | "file" | "line" | "code" | "message" | "advice"
> &
  Partial<Pick<Finding, "evidence">>;

/** One finding in full: what is wrong, what to do, and the evidence. */
export function Advice({
  finding,
  children,
}: {
  finding: Explained;
  children?: ComponentChildren;
}) {
  const evidence = Array.from(finding.evidence ?? []);
  return (
    <div class="summary advice">
      <Entry tone={finding.severity ?? "info"} title={finding.rule ?? ""} at={finding}>
        <p class="text">
          <Prose text={finding.message} />
        </p>
        {finding.advice && (
          <p class="text remedy">
            <b>What to do. </b>
            <Prose text={finding.advice} />
          </p>
        )}
        {evidence.length > 0 && (
          <ul class="hints dim">
            {evidence.map((line) => (
              <li key={line}>
                <Prose text={line} />
              </li>
            ))}
          </ul>
        )}
        {children}
      </Entry>
    </div>
  );
}

/**
 * The list above the advice of the finding that was chosen last, or else of the first. While
 * something is selected, `isAbout` says which findings may be explained.
 */
export function AdvisedFindings(props: Props & { isAbout?(finding: Finding): boolean }) {
  const { findings, query, isAbout } = props;
  const session = useSession();
  const found = useMemo(() => filterRows(findings, FINDING_FIELDS, query), [findings, query]);
  const wanted = props.chosen ?? findings[session.finding ?? -1];
  const fitting = isAbout ? found.filter(isAbout) : found;
  const chosen = fitting.find((finding) => finding === wanted) ?? fitting[0];
  function onChoose(finding: Finding, additive: boolean) {
    props.onChoose(finding, additive);
    session.go({ finding: findings.indexOf(finding) });
  }
  return (
    <div class="advised">
      <Findings {...props} chosen={chosen} onChoose={onChoose} />
      {chosen ? (
        <Advice finding={chosen} />
      ) : (
        found.length > 0 && (
          <Note>None of these is about the selection. Choose one for its advice.</Note>
        )
      )}
    </div>
  );
}
