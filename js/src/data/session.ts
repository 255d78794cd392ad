// A view's one way to its data and selection. No view knows whether a kernel is behind it.
import type { Choice, Link, Place, Region } from "./link";
import { inflate } from "./load-viewer";

export const OVERVIEW = "overview";

/** What a saved output or a report holds. A `Link` is the other source of resources. */
export interface Saved extends Choice {
  /** For each key that is here, a way to get its bytes. */
  find(key: string): (() => Promise<ArrayBuffer>) | undefined;
  /** Whether the overview itself was cut down to fit. */
  partial?: boolean;
  leftOut?: number;
  /** Only in a report, which says in a sentence what it lacks, if anything. */
  report?: { omitted: string | null };
}

export const HOW_TO_GET_MORE =
  "With a live kernel, run the cell again. To save more, first raise tg.widgets.options.embed_budget.";

export class Session implements Place {
  selection: number[];
  region: Region;
  tab: string | undefined;
  finding: number | undefined;
  /** Whether the selection came with a tab of its own, which a view should leave open. */
  hasOwnTab = false;
  /** Settings that outlast the panes which show them. */
  readonly kept = new Map<string, unknown>();
  private readonly trail: (() => void)[] = [];
  private link: Link | undefined;
  private chosenOffline = false;
  private readonly listeners = new Set<() => void>();

  constructor(
    private readonly saved: Saved = { find: () => undefined, selection: [], region: {} },
  ) {
    this.selection = saved.selection;
    this.region = saved.region;
  }

  get report(): Saved["report"] {
    return this.saved.report;
  }

  get dismissed(): boolean {
    return this.link?.dismissed ?? false;
  }

  get live(): boolean {
    return this.link !== undefined && !this.link.closed;
  }

  /** How many resources cannot be had just now. */
  get leftOut(): number {
    return this.live ? 0 : (this.saved.leftOut ?? 0);
  }

  /** Whether `get(key)` asks the kernel. When that changes, it is worth asking again. */
  needsKernel(key: string): boolean {
    return this.live && (!this.saved.find(key) || (key === OVERVIEW && !!this.saved.partial));
  }

  async get(key: string): Promise<ArrayBuffer> {
    const found = this.needsKernel(key)
      ? this.link?.get(key).then(inflate)
      : this.saved.find(key)?.();
    if (found) return found;
    if (this.report) throw new Error(this.report.omitted ?? "This is not in the report.");
    throw new Error(`This was left out to keep the notebook small. ${HOW_TO_GET_MORE}`);
  }

  openTab(tab: string | undefined): void {
    this.tab = tab;
    this.link?.open(this);
    this.notify();
  }

  keep(key: string, value: unknown): void {
    this.kept.set(key, value);
    this.notify();
  }

  /** What shows inside this view under a prefix. It is as it was left. */
  part(prefix: string): Session {
    if (!this.kept.has(prefix)) this.kept.set(prefix, new Part(this, prefix));
    return this.kept.get(prefix) as Session;
  }

  get place(): Place {
    const { tab, finding, selection, region } = this;
    return { tab, finding, selection, region };
  }

  /** Changes what is given, and keeps the rest. */
  go(to: Partial<Place>, hasOwnTab = true): void {
    const { tab, finding, selection, region } = {
      ...this.place,
      ...(to.selection && { region: {} }),
      ...to,
    };
    [this.tab, this.finding] = [tab, finding];
    this.link?.open(this);
    this.select(selection, region, hasOwnTab);
  }

  /** Goes somewhere else, and leaves a way back. */
  jump(to: Partial<Place>): void {
    const from = this.place;
    this.remember(() => this.go(from));
    this.go(to);
  }

  /** Leaves a way back from a jump that a pane makes by itself. */
  remember(undo: () => void): void {
    this.trail.push(undo);
    this.notify();
  }

  get canGoBack(): boolean {
    return this.trail.length > 0;
  }

  back(): void {
    this.trail.pop()?.();
    this.notify();
  }

  /** The place that the notebook was saved at. Any newer choice stands. */
  restore({ tab, finding, selection, region }: Place): void {
    if (this.link || this.chosenOffline) return;
    [this.selection, this.region, this.tab, this.finding] = [selection, region, tab, finding];
    this.hasOwnTab = tab !== undefined || finding !== undefined;
    this.notify();
  }

  select(selection: number[], region: Region = {}, hasOwnTab = false): void {
    [this.selection, this.region, this.hasOwnTab] = [selection, region, hasOwnTab];
    this.link?.choose({ selection, region });
    this.chosenOffline = !this.live;
    this.notify();
  }

  /** Go live. A choice that was made while the kernel was busy is kept. */
  attach(link: Link): void {
    this.link = link;
    link.onChange(weakly(this, Session.pull));
    link.open(this);
    if (this.chosenOffline) this.select(this.selection, this.region, this.hasOwnTab);
    Session.pull(this);
  }

  subscribe(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  private static pull(session: Session): void {
    if (session.link && session.live) {
      // An echo of the view's own choice is no change.
      const { selection, region } = session.link.choice();
      if (selection.join() !== session.selection.join())
        [session.selection, session.hasOwnTab] = [selection, false];
      if (JSON.stringify(region) !== JSON.stringify(session.region))
        [session.region, session.hasOwnTab] = [region, false];
    }
    session.notify();
  }

  private notify(): void {
    for (const listener of this.listeners) listener();
  }
}

/** What one view shows inside another: the resources under a prefix, with a selection of its own. */
class Part extends Session {
  constructor(
    private readonly whole: Session,
    private readonly prefix: string,
  ) {
    super();
  }

  override remember(undo: () => void): void {
    const from = this.whole.place;
    this.whole.remember(() => {
      this.whole.go(from);
      undo();
    });
  }

  override needsKernel(key: string): boolean {
    return this.whole.needsKernel(this.prefix + key);
  }

  override get(key: string): Promise<ArrayBuffer> {
    return this.whole.get(this.prefix + key);
  }
}

/** A callback that does not keep `target` alive: the model outlives an output that was cleared. */
export function weakly<T extends object, A extends unknown[]>(
  target: T,
  action: (target: T, ...args: A) => void,
): (...args: A) => void {
  const reference = new WeakRef(target);
  return (...args) => {
    const alive = reference.deref();
    if (alive) action(alive, ...args);
  };
}
