import "./timeline.css";
import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Finding } from "../api/types.ts";
import type { StepCache } from "./step-cache.ts";
import { rowHeight, StepRow, TurnRow, turnHeight } from "./timeline-row.tsx";

const spareRows = 8;
// Dragging the scroll bar passes many pages, and only the last is wanted.
const settleMs = 40;

/** The first of 0..count for which isPast holds. */
function search(count: number, isPast: (at: number) => boolean): number {
  let [low, high] = [0, count];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isPast(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** Where a step begins, with the user's turn above it. */
function topOf(step: number, turns: number[]): number {
  return step * rowHeight + search(turns.length, (at) => (turns[at] ?? 0) >= step) * turnHeight;
}

interface Props {
  cache: StepCache;
  run: string;
  selected: number;
  /** Whether the selection moves by itself, with a run that goes on. */
  following: boolean;
  /** The findings of the whole run, once the outline has come. */
  findings?: Map<number, Finding[]>;
  longestMs: number;
  onSelect: (step: number) => void;
}

/** Only the rows in sight exist, and only their pages are fetched. */
export function Timeline({ cache, run, selected, following, findings, longestMs, onSelect }: Props): JSX.Element {
  const list = useRef<HTMLDivElement>(null);
  const [sight, setSight] = useState({ top: 0, height: innerHeight });
  const { total, turns } = cache;
  const stepAt = (y: number, known: number[]): number => search(total - 1, (step) => topOf(step + 1, known) > y);
  const measure = (): void => setSight({ top: list.current?.scrollTop ?? 0, height: list.current?.clientHeight ?? 0 });

  useLayoutEffect(() => {
    const observer = new ResizeObserver(measure);
    if (list.current) observer.observe(list.current);
    return () => observer.disconnect();
  }, []);

  // A page that arrives adds turns, which must not move what the user looks at.
  const earlierTurns = useRef(turns);
  useLayoutEffect(() => {
    const [box, before] = [list.current, earlierTurns.current];
    earlierTurns.current = turns;
    if (!box || box.scrollTop === 0) return;
    const [upper, lower] = [stepAt(box.scrollTop, before), stepAt(box.scrollTop + box.clientHeight, before)];
    const anchor = upper <= selected && selected <= lower ? selected + 1 : upper;
    box.scrollTop += topOf(anchor, turns) - topOf(anchor, before);
    measure();
  }, [turns.length]);

  const earlierSelected = useRef(0);
  useLayoutEffect(() => {
    const box = list.current;
    if (!box) return;
    const [least, most] = [topOf(selected + 2, turns) - box.clientHeight, topOf(selected - 1, turns)];
    const near = Math.min(Math.max(box.scrollTop, least), most);
    const isJump = Math.abs(selected - earlierSelected.current) > 1 && near !== box.scrollTop;
    const hasScrolledAway = topOf(earlierSelected.current, turns) > box.scrollTop + box.clientHeight + turnHeight;
    earlierSelected.current = selected;
    if (following && hasScrolledAway) return;
    box.scrollTop = isJump ? (least + most) / 2 : near;
    measure();
  }, [selected]);

  const first = Math.max(0, stepAt(sight.top, turns) - spareRows);
  const last = Math.min(total - 1, stepAt(sight.top + sight.height, turns) + spareRows);
  useEffect(() => {
    const timer = setTimeout(() => cache.need(first, last), settleMs);
    return () => clearTimeout(timer);
  }, [first, last, cache.error, cache.run?.status]);

  const rows: JSX.Element[] = [];
  for (let at = first; at <= last; at++) {
    const step = cache.steps.get(at);
    if (step?.userText) rows.push(<TurnRow key={`turn ${at}`} {...{ cache, run, step, onSelect }} />);
    rows.push(
      step ? (
        <StepRow
          key={at}
          {...{ cache, run, step, longestMs, onSelect }}
          selected={at === selected}
          findings={findings?.get(at) ?? step.findings ?? []}
        />
      ) : (
        <div key={at} class="step-row unloaded" style={{ height: `${rowHeight}px` }} aria-hidden="true">
          <span class="step-number">{at}</span>
        </div>
      ),
    );
  }
  return (
    <div
      ref={list}
      class="timeline"
      role="listbox"
      aria-label="Steps"
      aria-activedescendant={`step-${selected}`}
      tabIndex={0}
      onScroll={measure}
    >
      <div
        style={{
          height: `${topOf(total, turns) + 8}px`,
          paddingTop: `${topOf(first, turns)}px`,
          "--digits": `${Math.max(2, String(total - 1).length)}ch`,
        }}
      >
        {rows}
      </div>
    </div>
  );
}
