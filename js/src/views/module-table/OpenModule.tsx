import { useMemo } from "preact/hooks";
import { readBundle } from "../../data/bundle";
import { SessionContext, useResource, useSession } from "../../data/hooks";
import { OVERVIEW, Part } from "../../data/session";
import { Pending } from "../../ui/controls";
import { ExecutablePane } from "../../ui/executable/ExecutablePane";
import type { Overview } from "../../ui/executable/tables";
import { Headline } from "../../ui/Shell";

function Module() {
  const resource = useResource(OVERVIEW, readBundle<Overview>);
  if (!resource.value) return <Pending resource={resource} />;
  return (
    <>
      <div class="bar">
        <Headline figures={resource.value.meta.headline} title="" />
      </div>
      <ExecutablePane overview={resource.value} />
    </>
  );
}

/** Give it a `key`. The view's own selection is of modules, so that of buffers stays here. */
export function OpenModule({ id }: { id: number }) {
  const session = useSession();
  const part = useMemo(() => new Part(session, `module/${id}/`), [session, id]);
  return (
    <SessionContext.Provider value={part}>
      <Module />
    </SessionContext.Provider>
  );
}
