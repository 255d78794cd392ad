// The reading half of widgets/_kept_choice.py: the place that a notebook was saved at.
import type { Place } from "./link";

const TAG = "traceglass-choice";

/** It is an output of its own, which may reach the page before the view or after it. */
export function watchKeptChoice(id: string, watcher: (place: Place) => void): void {
  function read(element: HTMLElement) {
    if (element.dataset.view === id) watcher(JSON.parse(element.dataset.choice ?? ""));
  }
  if (!customElements.get(TAG)) {
    customElements.define(
      TAG,
      class extends HTMLElement {
        connectedCallback() {
          window.dispatchEvent(new CustomEvent(TAG, { detail: this }));
        }
      },
    );
  }
  document.querySelectorAll<HTMLElement>(TAG).forEach(read);
  window.addEventListener(TAG, (event) => read((event as CustomEvent).detail));
}
