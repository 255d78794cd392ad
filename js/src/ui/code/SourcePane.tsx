import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { asTyped, quotedLines, rowsWith, toLines } from "../../lib/lines";
import { lineKey } from "../../lib/lowering/lowering";
import { Middle, Note, Select } from "../controls";
import type { Look } from "./CodePane";
import { LitPane } from "./LitPane";

interface Props {
  /** The lines that can be chosen. Files are offered in the order in which they come here. */
  lines: { file: string; line: number; code: string | null }[];
  sources: [file: string, text: string][];
  /** By `lineKey`. */
  lit: Set<string>;
  query: string;
  onPick(key: string): void;
  look?(key: string): Look;
  legend?: ComponentChildren;
  label?: string;
  /** How to get the text of a file of which only line numbers are known. */
  advice?: string;
}

export function SourcePane({ lines, sources, lit, query, onPick, look, ...props }: Props) {
  const { legend, label, advice = "" } = props;
  const files = useMemo(() => [...new Set(lines.map(({ file }) => file))], [lines]);
  const [file, setFile] = useState(files[0] ?? "");
  useLayoutEffect(() => {
    const holders = lines.filter((each) => lit.has(lineKey(each))).map(({ file }) => file);
    setFile((shown) => (holders.includes(shown) ? shown : (holders[0] ?? shown)));
  }, [lines, lit]);
  const { rows, used, home } = useMemo(() => {
    const quoted = lines.filter((each) => each.file === file);
    const text = new Map(sources).get(file);
    const rows =
      text === undefined ? quotedLines(quoted) : toLines(asTyped(file, text).replace(/\n$/, ""));
    const home = rows.findIndex(({ number }) => number === quoted[0]?.line);
    return { rows, home, used: new Set<number | undefined>(quoted.map(({ line }) => line)) };
  }, [lines, sources, file]);
  const lighted = useMemo(
    () =>
      query
        ? rowsWith(rows, query)
        : rows.flatMap(({ number: line = 0 }, row) =>
            lit.has(lineKey({ file, line })) ? [row] : [],
          ),
    [rows, file, lit, query],
  );
  if (!files.length) return <Note>No node says which source line it came from.</Note>;
  const keyOf = (row: number) => lineKey({ file, line: rows[row]?.number ?? 0 });
  const hasText = rows.some(({ number, text }) => number && text);
  const names = files.map((each): [string, string] => [
    each.replace(/.*[/\\](?=.*[/\\])/, ""),
    each,
  ]);
  return (
    <LitPane
      key={file}
      label={label ?? "Source"}
      title={
        files.length > 1 ? (
          <Select label="File" value={file} options={names} onChange={setFile} />
        ) : (
          <Middle class="mono" text={file} />
        )
      }
      caption={hasText ? undefined : `The text of this file is not here. ${advice}`}
      lines={rows}
      language="python"
      lit={lighted}
      home={home}
      tools={legend}
      look={(row) => ({ isUsed: used.has(rows[row]?.number), ...look?.(keyOf(row)) })}
      onPick={(row) => onPick(keyOf(row))}
    />
  );
}
