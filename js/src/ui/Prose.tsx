import { splitCode, splitFigures } from "../lib/prose";

const words = (text: string) =>
  splitFigures(text).map((part, index) =>
    index % 2 ? (
      <span key={index} class="nowrap">
        {part}
      </span>
    ) : (
      part
    ),
  );

/** A sentence with its backticked code in monospace. Every part is a text node. */
export function Prose(props: { text: string | null; class?: string }) {
  const parts = splitCode(props.text ?? "");
  return (
    <span class={props.class} title={props.class?.includes("clipped") ? parts.join("") : undefined}>
      {parts.map((part, index) =>
        index % 2 ? (
          <code key={index} class="mono">
            {part}
          </code>
        ) : (
          words(part)
        ),
      )}
    </span>
  );
}
