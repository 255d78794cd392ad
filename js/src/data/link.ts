/** A selection too large to list as ids: a range of a timeline, or nodes of a flame graph. */
export type Region = { kind?: "range" | "nodes"; of?: number[] };

export interface Choice {
  selection: number[];
  region: Region;
}

/** What the reader has open beside the choice. Python only stores it with the notebook. */
export interface Opened {
  /** The view's main tab, once one is chosen. */
  tab?: string;
  /** The position of the finding that was chosen last. */
  finding?: number;
}

/** Where the reader is in a view. A notebook and a link to a report keep it, and Back returns to it. */
export type Place = Choice & Opened;

/** A kernel that has answered. The bridge makes it, and a viewer uses it. */
export interface Link {
  closed: boolean;
  /** Whether Python closed the view itself. A link also closes when only the kernel has gone. */
  dismissed?: boolean;
  /** A resource, gzipped. */
  get(key: string): Promise<Uint8Array>;
  choice(): Choice;
  choose(choice: Choice): void;
  open(opened: Opened): void;
  /** Called when the choice changes, and when the link closes. */
  onChange(listener: () => void): void;
}

interface Slot {
  link?: Link;
  watchers: ((link: Link) => void)[];
}

// The output and the widget model reach the page separately and in either order. They meet here.
// Outputs of older releases share the page, so this stays a map from ids.
const page = globalThis as { traceglassLinks?: Map<string, Slot> };

function slot(id: string): Slot {
  page.traceglassLinks ??= new Map();
  const found = page.traceglassLinks.get(id) ?? { watchers: [] };
  page.traceglassLinks.set(id, found);
  return found;
}

/** Calls `watcher` with the present link and each later one: a reopened tab has a new model. */
export function watchLinks(id: string, watcher: (link: Link) => void): void {
  const { link, watchers } = slot(id);
  watchers.push(watcher);
  if (link && !link.closed) watcher(link);
}

/** Lets go of a view that Python has closed. */
export function forgetLinks(id: string): void {
  page.traceglassLinks?.delete(id);
}

export function offerLink(id: string, link: Link): void {
  const found = slot(id);
  found.link = link;
  for (const watcher of found.watchers) watcher(link);
}
