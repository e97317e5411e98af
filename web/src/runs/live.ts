import { useEffect, useState } from "preact/hooks";
import { watch } from "../api/events.ts";
import type { RunInfo } from "../api/types.ts";

export interface Live {
  runs: ReadonlyMap<string, RunInfo>;
  /** Grows when a list may have gained or lost a run. */
  revision: number;
  connected: boolean;
}

// A bisect makes many forks at once, and the lists are read once for all of them.
const gatherMs = 600;

/** Follows the newest runs, whichever process records them. */
export function useLive(): Live {
  const [live, setLive] = useState<Live>({ runs: new Map(), revision: 0, connected: true });
  useEffect(() => {
    const runs = new Map<string, RunInfo>();
    let [revision, listsChanged, connected] = [0, false, true];
    let timer: ReturnType<typeof setTimeout> | undefined;
    function publish(): void {
      timer ??= setTimeout(() => {
        if (listsChanged) revision++;
        [timer, listsChanged] = [undefined, false];
        setLive({ runs: new Map(runs), revision, connected });
      }, gatherMs);
    }
    function setConnected(now: boolean): void {
      listsChanged ||= now && !connected;
      connected = now;
      publish();
    }
    const stop = watch("/events", {
      open: () => setConnected(true),
      dropped: () => setConnected(false),
      end: () => setConnected(false),
      run(run) {
        const before = runs.get(run.runId);
        // The prompt is known from the first step on.
        listsChanged ||= before?.status !== run.status || before.totals.steps === 0;
        runs.set(run.runId, run);
        publish();
      },
    });
    return () => {
      stop();
      clearTimeout(timer);
    };
  }, []);
  return live;
}
