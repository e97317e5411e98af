import { useLayoutEffect, useState } from "preact/hooks";

export interface Loaded<T> {
  /** The latest answer. It stays while the next one loads. */
  value?: T;
  error?: unknown;
  loading: boolean;
  reload: () => void;
}

/** Loads again whenever an input changes, and drops an answer that comes too late. */
export function useLoad<T>(load: (signal: AbortSignal) => Promise<T>, inputs: unknown[]): Loaded<T> {
  const [state, setState] = useState<Omit<Loaded<T>, "reload">>({ loading: true });
  const [attempt, setAttempt] = useState(0);
  useLayoutEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    setState(({ value }) => ({ value, loading: true }));
    load(signal).then(
      (value) => signal.aborted || setState({ value, loading: false }),
      (error: unknown) => signal.aborted || setState({ error, loading: false }),
    );
    return () => controller.abort();
  }, [...inputs, attempt]);
  return { ...state, reload: () => setAttempt((count) => count + 1) };
}
