import { type ComponentType, render } from "preact";
import { followAddress } from "./data/address";
import { SessionContext } from "./data/hooks";
import { watchKeptChoice } from "./data/kept-choice";
import { type Link, type Place, watchLinks } from "./data/link";
import type { Viewer } from "./data/load-viewer";
import { readSaved } from "./data/saved";
import { Session, weakly } from "./data/session";
import { claimKeys } from "./keys";
import base from "./styles/base.css";
import code from "./styles/code.css";
import lists from "./styles/lists.css";

const attach = (session: Session, link: Link) => session.attach(link);
const restore = (session: Session, place: Place) => session.restore(place);

/** A report has the window to itself, so it takes the layout that each view has for full screen. */
const fillingPage = (css: string) =>
  `${css.replaceAll(":fullscreen", ".shell")}.shell{height:100%}`;

/** What a view's script exports, given its root component and its own styles. */
export function viewer(App: ComponentType, styles = ""): Viewer {
  function mount(host: HTMLElement, session: Session): () => void {
    // A shadow root hides the preview, and keeps the page's styles and ours apart.
    const root = host.attachShadow({ mode: "open" });
    const css = base + lists + code + styles;
    claimKeys(root);
    render(
      <SessionContext.Provider value={session}>
        <style>{session.report ? fillingPage(css) : css}</style>
        <App />
      </SessionContext.Provider>,
      root,
    );
    return () => render(null, root);
  }

  return {
    embedded(host) {
      if (host.shadowRoot) return;
      const session = new Session(readSaved(host));
      const id = host.dataset.traceglass ?? "";
      if (session.report) followAddress(session);
      else watchKeptChoice(id, weakly(session, restore));
      const unmount = mount(host, session);
      watchLinks(id, weakly(session, attach));
      session.subscribe(() => {
        if (!session.dismissed) return;
        unmount();
        host.replaceWith("This view was closed.");
      });
    },
    live(host, id) {
      const session = new Session();
      watchLinks(id, weakly(session, attach));
      return mount(host, session);
    },
  };
}
