// Small pieces that every view uses.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Resource } from "../data/hooks";
import { integer, isWebUrl } from "../lib/format";

const MORE_AT_ONCE = 1000;

export function Search(props: {
  label: string;
  value: string;
  onInput(value: string): void;
  onEnter?(): void;
}) {
  return (
    <input
      type="search"
      class="search"
      aria-label={props.label}
      placeholder={props.label}
      spellcheck={false}
      value={props.value}
      onInput={(event) => props.onInput(event.currentTarget.value)}
      onKeyDown={(event) => event.key === "Enter" && !event.shiftKey && props.onEnter?.()}
    />
  );
}

export function Button(props: {
  label?: string;
  pressed?: boolean;
  onClick(): void;
  children: ComponentChildren;
}) {
  return (
    <button
      type="button"
      class="button"
      title={props.label}
      aria-label={props.label}
      aria-pressed={props.pressed}
      onClick={props.onClick}
    >
      {props.children}
    </button>
  );
}

export interface Tab {
  name: string;
  count?: number;
  about?: string;
}

export function Tabs(props: {
  label: string;
  tabs: Tab[];
  value: string;
  onChange(name: string): void;
}) {
  function onKeyDown(event: KeyboardEvent, index: number) {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step) return;
    const next = (index + step + props.tabs.length) % props.tabs.length;
    const button = (event.target as HTMLElement).parentElement?.children[next] as HTMLElement;
    button.focus();
    button.click();
  }
  return (
    <div class="tabs" role="tablist" aria-label={props.label}>
      {props.tabs.map(({ name, count, about }, index) => (
        <button
          key={name}
          type="button"
          role="tab"
          aria-selected={name === props.value}
          tabIndex={name === props.value ? 0 : -1}
          onClick={() => props.onChange(name)}
          onKeyDown={(event) => onKeyDown(event, index)}
        >
          {name} {count !== undefined && <span class="dim">{integer(count)}</span>}
          {about && <span class="dim">{about}</span>}
        </button>
      ))}
    </div>
  );
}

/** Text that gives way in the middle when it does not fit, and is whole on hover. */
export function Middle(props: { text: string; tail?: number; title?: string; class?: string }) {
  const { text, tail = 16 } = props;
  const cut = text.length > tail + 4 ? text.length - tail : text.length;
  return (
    <span class={`middle ${props.class ?? ""}`} title={props.title ?? text}>
      <span>{text.slice(0, cut)}</span>
      {cut < text.length && <span>{text.slice(cut)}</span>}
    </span>
  );
}

/** Text that gives way at its end, for sentences and code. */
export function Clipped(props: { text: string | null; class?: string }) {
  return (
    <span class={`clipped ${props.class ?? ""}`} title={props.text ?? undefined}>
      {props.text}
    </span>
  );
}

/** The triangle of a row that opens, or with `leaf` the dot of one that starts a branch. */
export function Twisty(props: { open?: boolean; leaf?: boolean; onToggle(): void }) {
  if (props.open === undefined) return <span class={props.leaf ? "twisty leaf" : "twisty"} />;
  return (
    <button
      type="button"
      class={props.open ? "twisty open" : "twisty closed"}
      tabIndex={-1}
      aria-label={props.open ? "Collapse" : "Expand"}
      onClick={(event) => {
        event.stopPropagation();
        props.onToggle();
      }}
    />
  );
}

export const Note = (props: { children: ComponentChildren }) => (
  <p class="note">{props.children}</p>
);

/** In place of the details of a selection that names no row here, as an old link may. */
export const Absent = ({ noun }: { noun: string }) => (
  <Note>The selected {noun} is not here. It is of another result, or this copy leaves it out.</Note>
);

/** The first few, and a button that shows more. */
export function Few<T>(props: {
  items: T[];
  most: number;
  show(item: T, index: number): ComponentChildren;
}) {
  const [most, setMost] = useState(props.most);
  const rest = props.items.length - most;
  return (
    <>
      {props.items.slice(0, most).map(props.show)}
      {rest > 0 && (
        <button type="button" class="link" onClick={() => setMost(most + MORE_AT_ONCE)}>
          and {integer(rest)} more
        </button>
      )}
    </>
  );
}

export function WebLink({ url, children }: { url: string | null; children: ComponentChildren }) {
  if (!isWebUrl(url)) return <span>{children}</span>;
  return (
    <a href={url} target="_blank" rel="noopener noreferrer" title={url}>
      {children}
    </a>
  );
}

/** What stands in for a resource that has not arrived. */
export function Pending({ resource }: { resource: Resource<unknown> }) {
  if (resource.error) return <Note>{resource.error}</Note>;
  return <p class="note late">{resource.waiting ? "Waiting for the kernel…" : "Loading…"}</p>;
}

export function Select(props: {
  label: string;
  value: string;
  options: [text: string, value: string][];
  onChange(value: string): void;
}) {
  return (
    <select
      class="select"
      aria-label={props.label}
      title={props.label}
      value={props.value}
      onChange={(event) => props.onChange(event.currentTarget.value)}
    >
      {props.options.map(([text, value]) => (
        <option key={value} value={value}>
          {text}
        </option>
      ))}
    </select>
  );
}
