import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { readText } from "../../data/bundle";
import { useResource } from "../../data/hooks";
import { integer } from "../../lib/format";
import { asTyped, findMatches, indentJson, MOST_MATCHES, toLines } from "../../lib/lines";
import { Button, Middle, Note, Pending, Search } from "../controls";
import { download } from "../download";
import type { At } from "../Place";
import { CodePane, type Look } from "./CodePane";

const EXTENSIONS: Record<string, string> = { python: "py", cpp: "cpp", json: "json" };

interface Props {
  /** Which text of the trace's `Detail`. */
  id: number;
  name: string;
  language: string | null;
  /** The line to show and mark. */
  line?: number | null;
  /** Paths to show by another name. */
  names?: Record<string, string>;
  /** How the line of this number looks, beside its text. */
  look?(line: number | undefined): Look;
  /** More controls, at the end of the bar. */
  children?: ComponentChildren;
}

async function copy(text: string): Promise<void> {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // Jupyter on a cluster is often served over plain HTTP, where there is only the old way.
  const area = document.body.appendChild(document.createElement("textarea"));
  area.value = text;
  area.select();
  const done = document.execCommand("copy");
  area.remove();
  if (!done) throw new Error("the browser refused");
}

/** Highlighted, searchable text of any length. Copy and download give it exactly as logged. */
export function CodeView({ id, name, language, line, names, look, children }: Props) {
  const resource = useResource(`text/${id}`, readText);
  const text = resource.value;
  const [query, setQuery] = useState("");
  const [step, setStep] = useState(0);
  const [copied, setCopied] = useState("Copy");
  const lines = useMemo(() => {
    const named = Object.entries(names ?? {}).reduce(
      (result, [path, name]) => (path ? result.split(path).join(name) : result),
      text ?? "",
    );
    if (!text) return [];
    return toLines(language === "json" ? indentJson(named) : asTyped(name, named));
  }, [text, name, language, names]);
  const marked = useMemo(
    () => lines.findIndex(({ number }) => number === (line ?? 0)),
    [lines, line],
  );
  const matches = useMemo(() => findMatches(lines, query), [lines, query]);
  const position = ((step % matches.length) + matches.length) % matches.length;
  const current = matches[position];

  function onCopy() {
    copy(text ?? "")
      .then(
        () => setCopied("Copied"),
        () => setCopied("Not copied"),
      )
      .then(() => setTimeout(() => setCopied("Copy"), 1500));
  }

  const marksIn = (row: number) =>
    matches
      .filter((match) => match.row === row)
      .map((match) => ({
        start: match.start,
        end: match.end,
        classes: match === current ? "match current" : "match",
      }));

  const bar = (
    <>
      <Middle class="fill mono" text={name} />
      {query.trim() && (
        <>
          <span class="dim nowrap" role="status">
            {current ? `${position + 1} of ${integer(matches.length)}` : "No match"}
            {matches.length === MOST_MATCHES && "+"}
          </span>
          <Button label="Previous match" onClick={() => setStep(step - 1)}>
            ↑
          </Button>
          <Button label="Next match" onClick={() => setStep(step + 1)}>
            ↓
          </Button>
        </>
      )}
      <Search
        label="Find in text"
        value={query}
        onInput={(value) => {
          setQuery(value);
          setStep(0);
        }}
        onEnter={() => setStep(step + 1)}
      />
      {text && <Button onClick={onCopy}>{copied}</Button>}
      {text && (
        <Button onClick={() => download(text, name, EXTENSIONS[language ?? ""] ?? "txt")}>
          Download
        </Button>
      )}
      {children}
    </>
  );
  return (
    <CodePane
      key={id}
      label={name}
      bar={bar}
      lines={lines}
      language={language}
      look={(row) => ({ ...look?.(lines[row]?.number), marks: marksIn(row) })}
      cursor={current?.row ?? marked}
      column={current?.start}
    >
      {text === undefined ? (
        <Pending resource={resource} />
      ) : (
        <Note>Torch logged this record without any text.</Note>
      )}
    </CodePane>
  );
}

/** The source of a frame, open at its line. */
export function SourceView({ at, onClose }: { at: At; onClose(): void }) {
  return (
    <CodeView id={at.source ?? -1} name={at.file ?? ""} language="python" line={at.line}>
      <Button label="Close source" onClick={onClose}>
        ✕
      </Button>
    </CodeView>
  );
}
