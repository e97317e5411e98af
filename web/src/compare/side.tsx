import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { DiffSide } from "../api/types.ts";
import { links } from "../router.ts";
import { Button, formatCount, formatDuration, oneLine, StatusBadge } from "../ui/index.ts";
import { RunPicker } from "./run-picker.tsx";

export type Side = "a" | "b";
export type Pair = Record<Side, string>;
export const sides: Side[] = ["a", "b"];

export function SideMark({ side }: { side: Side }): JSX.Element {
  return <span class={`side-mark side-${side}`}>{side.toUpperCase()}</span>;
}

const figures: [label: string, of: (side: DiffSide) => number, format: (amount: number) => string][] = [
  ["Model calls", (side) => side.modelCalls, formatCount],
  ["Tool calls", (side) => side.toolCalls, formatCount],
  ["Tokens in", (side) => side.usage.input, formatCount],
  ["Tokens out", (side) => side.usage.output, formatCount],
  ["Model time", (side) => side.modelMs, formatDuration],
  ["Tool time", (side) => side.toolMs, formatDuration],
];

interface Props {
  side: Side;
  runs: Pair;
  totals?: Record<Side, DiffSide>;
}

export function SideCard({ side, runs, totals }: Props): JSX.Element {
  const [picking, setPicking] = useState(false);
  const own = totals?.[side];
  const title = `Choose run ${side.toUpperCase()}`;
  return (
    <section class="card stack" aria-label={`Run ${side.toUpperCase()}`}>
      <div class="row">
        <SideMark side={side} />
        <a class="mono truncate" href={links.run(runs[side])}>
          {oneLine(runs[side])}
        </a>
        {own && <StatusBadge status={own.run.status} />}
        <span class="grow truncate muted">
          {own && oneLine(own.run.agent)}
          {own?.run.parentRunId === runs[side === "a" ? "b" : "a"] && ` · fork of ${side === "a" ? "B" : "A"}`}
        </span>
        <Button small title={title} onClick={() => setPicking(true)}>
          Change
        </Button>
      </div>
      {own && (
        <dl class="side-figures number">
          {figures.map(([label, of, format]) => {
            const more = side === "b" && of(own) > 0 && of(totals.a) > 0 ? of(own) - of(totals.a) : 0;
            // An import has neither tokens nor times.
            const unknown = of(own) === 0 && !label.endsWith("calls");
            return (
              <div key={label}>
                <dt>{label}</dt>
                <dd>
                  {unknown ? "–" : format(of(own))}{" "}
                  {more !== 0 && <small title="Against A">{`${more > 0 ? "+" : "−"}${format(Math.abs(more))}`}</small>}
                </dd>
              </div>
            );
          })}
        </dl>
      )}
      {picking && (
        <RunPicker
          title={title}
          near={runs[side === "a" ? "b" : "a"]}
          linkTo={(run) => (side === "a" ? links.compare(run, runs.b) : links.compare(runs.a, run))}
          onClose={() => setPicking(false)}
        />
      )}
    </section>
  );
}
