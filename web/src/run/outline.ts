import { useEffect, useRef } from "preact/hooks";
import { useSource } from "../api/source.ts";
import type { Outline, RunInfo } from "../api/types.ts";
import { type Loaded, useLoad } from "../ui/index.ts";

const pauseMs = 2000;

/** The outline reads the whole run, so it waits for the first step to be shown, and pauses between readings. */
export function useOutline(run: RunInfo, ready: boolean): Loaded<Outline | undefined> {
  const source = useSource();
  const stepsRead = useRef(0);
  const outline = useLoad(
    async (signal) => {
      stepsRead.current = run.totals.steps;
      return ready ? source.outline(run.runId, signal) : undefined;
    },
    [ready, run.status],
  );
  const isBehind = !outline.loading && stepsRead.current < run.totals.steps;
  useEffect(() => {
    const timer = isBehind ? setTimeout(outline.reload, pauseMs) : undefined;
    return () => clearTimeout(timer);
  }, [isBehind]);
  return outline;
}
