import type { AnyModel } from "@anywidget/types";
import type { Choice, Link, Opened, Region } from "./link";

export interface State {
  _view_id: string;
  selection: number[];
  _region: Region;
}

export type Model = Pick<AnyModel<State>, "get" | "set" | "save_changes" | "send">;

type Settle = (answer: Uint8Array | Error) => void;

/** Whether the message left. Once its kernel or its tab has gone, a model throws. */
export function trySend(model: Model, message: object): boolean {
  try {
    model.send(message);
    return true;
  } catch {
    return false;
  }
}

export class ModelLink implements Link {
  closed = false;
  dismissed = false;
  private readonly waiting = new Map<string, Settle[]>();
  private readonly listeners: (() => void)[] = [];

  constructor(private readonly model: Model) {}

  get(key: string): Promise<Uint8Array> {
    return new Promise((resolve, reject) => {
      const others = this.waiting.get(key) ?? [];
      const settle: Settle = (answer) =>
        answer instanceof Error ? reject(answer) : resolve(answer);
      this.waiting.set(key, [...others, settle]);
      if (!others.length) this.send({ type: "get", key });
    });
  }

  choice(): Choice {
    return { selection: this.model.get("selection"), region: this.model.get("_region") };
  }

  choose({ selection, region }: Choice): void {
    // A failed save is only logged, so a message goes first to find out whether it can work.
    if (!this.send({ type: "ping" })) return;
    // Between the two, the model holds half of the old choice.
    const listeners = this.listeners.splice(0);
    this.model.set("selection", selection);
    this.model.set("_region", region);
    this.listeners.push(...listeners);
    this.model.save_changes();
    this.notify();
  }

  open({ tab, finding }: Opened): void {
    this.send({ type: "opened", opened: { tab, finding } });
  }

  onChange(listener: () => void): void {
    this.listeners.push(listener);
  }

  notify(): void {
    for (const listener of this.listeners) listener();
  }

  receive(key: string, answer: Uint8Array | Error): void {
    for (const settle of this.waiting.get(key) ?? []) settle(answer);
    this.waiting.delete(key);
  }

  close(): void {
    this.closed = true;
    for (const key of this.waiting.keys()) this.receive(key, new Error("The kernel has gone."));
    this.notify();
  }

  dismiss(): void {
    this.dismissed = true;
    this.close();
  }

  private send(message: object): boolean {
    if (this.closed || !trySend(this.model, message)) this.close();
    return !this.closed;
  }
}
