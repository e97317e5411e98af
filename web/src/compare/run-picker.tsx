import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { get, runPath } from "../api/client.ts";
import type { Family, RunInfo, RunList } from "../api/types.ts";
import { Dialog, ErrorState, formatAgo, Loading, oneLine, plural, StatusBadge, useLoad } from "../ui/index.ts";

const typingPauseMs = 200;

/** The relatives of a run and the newest runs, or those that have the text in their id or content. */
async function candidates(near: string, text: string, signal: AbortSignal): Promise<RunInfo[]> {
  if (text) await new Promise((resolve) => setTimeout(resolve, typingPauseMs));
  // Neither run need exist.
  const likely = text
    ? get<RunInfo>(runPath(text), {}, signal).then((run) => [run])
    : get<Family>(runPath(near, "family"), {}, signal).then(({ runs }) => runs);
  const [first, list] = await Promise.all([likely.catch(() => []), get<RunList>("/runs", { q: text }, signal)]);
  return [...new Map([...first, ...list.runs].map((run) => [run.runId, run])).values()].filter(
    ({ runId }) => runId !== near,
  );
}

interface Props {
  title: string;
  /** The run on the other side. */
  near: string;
  linkTo: (run: string) => string;
  onClose: () => void;
}

export function RunPicker({ title, near, linkTo, onClose }: Props): JSX.Element {
  const [text, setText] = useState("");
  const runs = useLoad((signal) => candidates(near, text.trim(), signal), [near, text.trim()]);
  return (
    <Dialog title={title} onClose={onClose}>
      <input
        class="input"
        type="search"
        autofocus
        aria-label="Find a run"
        placeholder="A run's id, or text in it"
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
      />
      <div class="run-picker" aria-busy={runs.loading}>
        {runs.error ? <ErrorState error={runs.error} retry={runs.reload} /> : !runs.value && <Loading />}
        {runs.value?.length === 0 && <p class="muted">No run has that id or text.</p>}
        {runs.value?.map((run) => (
          <a key={run.runId} href={linkTo(run.runId)} onClick={onClose}>
            <span class="grow">
              <code>{run.runId}</code>
              <span class="truncate muted">
                {oneLine(run.agent)} · {plural(run.totals.steps, "step")} · {formatAgo(run.startedAt)}
              </span>
            </span>
            <StatusBadge status={run.status} />
          </a>
        ))}
      </div>
    </Dialog>
  );
}
