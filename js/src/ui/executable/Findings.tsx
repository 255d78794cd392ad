import { bytes } from "../../lib/format";
import { Status } from "../Badges";
import { Clipped } from "../controls";
import { Place } from "../Place";
import { Prose } from "../Prose";
import { type Overview, textId } from "./tables";

export function Findings(props: { overview: Overview; onShow(ids: number[]): void }) {
  const { overview } = props;
  return (
    <div class="memory-findings">
      {overview.findings.map((finding, n, all) => (
        <article key={n} class="memory-finding">
          <Status tone={finding.severity} />
          <div>
            <Prose class="text" text={finding.message} />
            {finding.file && (
              <p class="line">
                <Place
                  at={{ ...finding, source: textId(overview, `file/${finding.file}`) }}
                  focusable
                />
                <Clipped class="mono" text={finding.code} />
              </p>
            )}
            {all.findIndex(({ advice }) => advice === finding.advice) === n && (
              <p>
                <Prose class="dim" text={finding.advice} />
              </p>
            )}
          </div>
          <b>{bytes(finding.bytes)}</b>
          <button
            type="button"
            class="link"
            // The last one is the one that is explained, and the first is the largest.
            onClick={() => props.onShow(Array.from(finding.buffers ?? [], Number).reverse())}
          >
            Show
          </button>
        </article>
      ))}
    </div>
  );
}
