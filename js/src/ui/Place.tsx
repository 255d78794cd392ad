import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { place } from "../lib/format";

export interface At {
  file: string | null;
  line: number | null;
  path?: string | null;
  /** The id of the file's text, if the trace holds it. */
  source?: number | null;
}

/** Shows a place in its source. The view that provides it decides where. */
export const OpenSource = createContext<(at: At) => void>(() => {});

/** `file:line`, as a link to that line when the trace holds the source. */
export function Place({ at, focusable }: { at: At; focusable?: boolean }) {
  const open = useContext(OpenSource);
  // The folder gives way first, then the file's name, and the line never: 1075 must not read as 10.
  const [, folder, name] = /^(.*[/\\](?=.))?(.*)$/s.exec(at.file ?? "") ?? [];
  const room = { "--least-folder": `${Math.min(folder ? folder.length - 1 : 0, 2)}ch` };
  const label = (
    <span class="path" style={room} title={place({ ...at, file: at.path ?? at.file })}>
      <span>{folder?.slice(0, -1)}</span>
      <span>{(folder?.slice(-1) ?? "") + name}</span>
      <span>{at.line !== null && `:${at.line}`}</span>
    </span>
  );
  if (at.source == null) return <span class="place mono">{label}</span>;
  return (
    <button
      type="button"
      class="place mono link"
      aria-label={place(at)}
      tabIndex={focusable ? 0 : -1}
      onClick={(event) => {
        event.stopPropagation();
        open(at);
      }}
    >
      {label}
    </button>
  );
}
