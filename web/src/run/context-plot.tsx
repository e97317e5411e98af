import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Outline } from "../api/types.ts";
import { formatBytes, formatCompact, plural } from "../ui/index.ts";
import { toneOf } from "./describe.ts";

interface Point {
  step: number;
  thread: number;
  size: number;
}

// The drawing is 100 by 100, and is stretched to its box.
function draw({ sizes, findings }: Outline, total: number) {
  const counted = sizes.filter(({ inputTokens }) => inputTokens > 0);
  const inTokens = counted.length * 2 > sizes.length;
  const points: Point[] = (inTokens ? counted : sizes).map(({ step, thread, bytes, inputTokens }) => ({
    step,
    thread,
    size: inTokens ? inputTokens : bytes,
  }));
  const peak = points.reduce((most, { size }) => Math.max(most, size), 1);
  const x = (step: number): number => (100 * (step + 0.5)) / total;
  const y = (size: number): number => 100 - (92 * size) / peak;
  const places = (thread: Point[]): string => thread.map(({ step, size }) => `${x(step)} ${y(size)}`).join("L");
  const [main = [], ...others] = [...Map.groupBy(points, ({ thread }) => thread).values()].sort(
    (a, b) => b.length - a.length,
  );
  const ticks = (tone: string): string =>
    findings
      .filter((finding) => toneOf(finding) === tone)
      .map(({ step }) => `M${x(step)} 100v-14`)
      .join("");
  return {
    points,
    peak,
    inTokens,
    x,
    y,
    line: `M${places(main)}h0`,
    area: `M${x(main[0]?.step ?? 0)} 100L${places(main)}V100z`,
    others: others.map((thread) => `M${places(thread)}h0`).join(""),
    warnings: ticks("warn"),
    failures: ticks("bad"),
  };
}

interface Props {
  outline?: Outline;
  total: number;
  selected: number;
  onSelect: (step: number) => void;
}

/** The size of each request by step, a line for each thread, with the findings along the bottom. */
export function ContextPlot({ outline, total, selected, onSelect }: Props): JSX.Element {
  const plot = useMemo(() => (outline?.sizes.length ? draw(outline, total) : undefined), [outline, total]);
  const [pointed, setPointed] = useState<number>();
  if (!plot) {
    return (
      <figure class="sizes">
        <figcaption>
          <h2>Context size</h2>
          {outline || total === 0 ? "no model calls" : "reading the run…"}
        </figcaption>
      </figure>
    );
  }
  function stepUnder({ currentTarget, clientX }: MouseEvent): number {
    const { left, width } = (currentTarget as Element).getBoundingClientRect();
    return Math.max(0, Math.min(total - 1, Math.floor((total * (clientX - left)) / width)));
  }
  const point = plot.points.findLast(({ step }) => step <= (pointed ?? selected));
  return (
    <figure class="sizes">
      <figcaption>
        <h2>Context size</h2>
        <span class="grow truncate">
          {point && `${plot.inTokens ? plural(point.size, "token") : formatBytes(point.size)} at step ${point.step}`}
        </span>
        peak {plot.inTokens ? formatCompact(plot.peak) : formatBytes(plot.peak)}
      </figcaption>
      {/* The arrow keys reach it through the view's own keys. */}
      <div
        class="sizes-area"
        role="slider"
        tabIndex={0}
        aria-label="Step, on the plot of context size"
        aria-valuemin={0}
        aria-valuemax={total - 1}
        aria-valuenow={selected}
        onPointerMove={(event) => setPointed(stepUnder(event))}
        onPointerLeave={() => setPointed(undefined)}
        onPointerUp={(event) => event.button === 0 && onSelect(stepUnder(event))}
      >
        <svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
          <path class="sizes-fill" d={plot.area} />
          <path class="sizes-others" d={plot.others} />
          <path class="sizes-line" d={plot.line} />
          <path class="sizes-tick tone-warn" d={plot.warnings} />
          <path class="sizes-tick tone-bad" d={plot.failures} />
          {pointed !== undefined && <path class="sizes-pointer" d={`M${plot.x(pointed)} 0v100`} />}
          <path class="sizes-cursor" d={`M${plot.x(selected)} 0v100`} />
          {point && <path class="sizes-dot" d={`M${plot.x(point.step)} ${plot.y(point.size)}h0`} />}
        </svg>
      </div>
    </figure>
  );
}
