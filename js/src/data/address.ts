// Keeps a report's selection in its address, as `#tab=Compiles&select=3,4` or `#range=0,9,0,2`.
import type { Place } from "./link";
import type { Session } from "./session";

export function toFragment({ tab, finding, selection, region }: Place): string {
  return [
    tab && `tab=${encodeURIComponent(tab)}`,
    finding !== undefined && `finding=${finding}`,
    selection.length && `select=${selection}`,
    region.kind && `${region.kind}=${region.of}`,
  ]
    .filter(Boolean)
    .join("&");
}

/** Anybody can type an address, so what makes no sense in it is dropped. */
export function fromFragment(fragment: string): Place {
  const fields = new URLSearchParams(fragment);
  const numbers = (name: string) =>
    (fields.get(name)?.split(",") ?? []).map(Number.parseFloat).filter(Number.isFinite);
  const [range, nodes] = [numbers("range"), numbers("nodes")];
  return {
    tab: fields.get("tab") ?? undefined,
    finding: numbers("finding").find(Number.isInteger),
    selection: numbers("select").filter(Number.isInteger),
    region:
      range.length === 4
        ? { kind: "range", of: range }
        : nodes.length
          ? { kind: "nodes", of: nodes }
          : {},
  };
}

export function followAddress(session: Session): void {
  function read() {
    const place = fromFragment(location.hash.slice(1));
    session.go(place, place.tab !== undefined || place.finding !== undefined);
  }
  if (location.hash) read();
  window.addEventListener("hashchange", read);
  session.subscribe(() => history.replaceState(null, "", `#${toFragment(session)}`));
}
