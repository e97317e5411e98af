import { useEffect, useLayoutEffect, useMemo, useState } from "preact/hooks";
import { get, type Query } from "../api/client.ts";
import type { RunList } from "../api/types.ts";

export interface Pages {
  /** Those of the query before stay until the new ones come. */
  list?: RunList;
  error?: unknown;
  loading: boolean;
  more: () => void;
  reload: () => void;
}

/** Puts a fresh first page in front of the later pages, if it reaches them. */
function refreshed(old: RunList | undefined, first: RunList): RunList {
  const seam = old?.runs.findIndex(({ runId }) => runId === first.runs.at(-1)?.runId) ?? -1;
  if (!old || !first.next || seam < 0) return first;
  return { runs: [...first.runs, ...old.runs.slice(seam + 1)], next: old.next };
}

/** Pages through /runs, and reads the first page again when the revision grows. */
export function usePages(query: Query, revision: number): Pages {
  const [state, setState] = useState<Omit<Pages, "more" | "reload">>({ loading: true });
  // One request at a time, so that a refresh and a next page cannot cross.
  const reader = useMemo(
    () => ({ controller: new AbortController(), queue: Promise.resolve(), list: undefined as RunList | undefined }),
    [JSON.stringify(query)],
  );

  function read(page: "first" | "next", quietly = false): void {
    const { signal } = reader.controller;
    if (!quietly) setState(({ list }) => ({ list, loading: true }));
    reader.queue = reader.queue.then(async () => {
      const old = reader.list;
      try {
        if (page === "first") {
          reader.list = refreshed(old, await get<RunList>("/runs", query, signal));
        } else if (old?.next) {
          const { runs, next } = await get<RunList>("/runs", { ...query, limit: 50, before: old.next }, signal);
          reader.list = { runs: [...old.runs, ...runs], next };
        }
        if (!signal.aborted) setState({ list: reader.list, loading: false });
      } catch (error) {
        if (!signal.aborted) setState({ list: old, error, loading: false });
      }
    });
  }

  useLayoutEffect(() => {
    read("first");
    return () => reader.controller.abort();
  }, [reader]);
  const [firstRevision] = useState(revision);
  useEffect(() => {
    if (revision !== firstRevision) read("first", true);
  }, [revision]);
  return { ...state, more: () => read("next"), reload: () => read("first") };
}
