// Text -> the rows of a code view, and searching in them.
import { textPattern } from "./search";

export interface Line {
  /** Counted from 1. Unset on the rows that continue a very long line. */
  number?: number;
  text: string;
}

export interface Match {
  row: number;
  start: number;
  end: number;
}

/** Browsers lay out a line of megabytes slowly, and generated code has them. */
export const WIDEST_ROW = 4000;
export const MOST_MATCHES = 10_000;

export function toLines(text: string): Line[] {
  const lines: Line[] = [];
  text.split(/\r?\n/).forEach((raw, index) => {
    const line = raw.replaceAll("\t", "    ");
    lines.push({ number: index + 1, text: line.slice(0, WIDEST_ROW) });
    for (let start = WIDEST_ROW; start < line.length; start += WIDEST_ROW) {
      lines.push({ text: line.slice(start, start + WIDEST_ROW) });
    }
  });
  return lines;
}

const IPYTHON_CALL =
  /get_ipython\(\)\.(?:run_line_magic\('(\w+)', |(?:system|getoutput)\()(['"])([^\\\n]*)\2\)$/gm;

/** A file as it was typed: in a cell, IPython rewrites `%magics` and `!commands` as calls. */
export function asTyped(file: string, text: string): string {
  if (!file.startsWith("In[")) return text;
  return text.replace(IPYTHON_CALL, (_call, magic, _quote, rest) =>
    magic ? `%${magic} ${rest}`.trimEnd() : `!${rest}`,
  );
}

export function findMatches(lines: Line[], query: string): Match[] {
  const matches: Match[] = [];
  const pattern = textPattern(query, "g");
  if (!pattern) return matches;
  for (const [row, line] of lines.entries()) {
    for (const match of line.text.matchAll(pattern)) {
      const end = match.index + match[0].length;
      if (matches.push({ row, start: match.index, end }) === MOST_MATCHES) return matches;
    }
  }
  return matches;
}

/** Indents JSON token by token: parsing and printing it would round its 64-bit integers. */
export function indentJson(text: string): string {
  try {
    JSON.parse(text);
  } catch {
    return text;
  }
  let depth = 0;
  const newline = () => `\n${"  ".repeat(Math.min(depth, 40))}`;
  return text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|\[\s*\]|\{\s*\}|[[\]{},:]|\s+/g, (token) => {
    if (token === "[" || token === "{") {
      depth++;
      return token + newline();
    }
    if (token === "]" || token === "}") {
      depth--;
      return newline() + token;
    }
    if (token === ",") return token + newline();
    if (token === ":") return ": ";
    return token[0] === '"' ? token : token.replace(/\s+/, "");
  });
}

/** The rows that hold the query. */
export const rowsWith = (lines: Line[], query: string) => [
  ...new Set(findMatches(lines, query).map(({ row }) => row)),
];

/** Of a file whose text is not known: the lines that are quoted, with a row for each gap. */
export function quotedLines(quoted: { line: number; code: string | null }[]): Line[] {
  const known = new Map<number, string>();
  for (const { line, code } of quoted) known.set(line, code || known.get(line) || "");
  return [...known]
    .sort((one, other) => one[0] - other[0])
    .flatMap(([number, text], index) =>
      index && !known.has(number - 1) ? [{ text: "⋯" }, { number, text }] : [{ number, text }],
    );
}
