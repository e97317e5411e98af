import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { BisectInfo } from "../api/types.ts";

export const percent = (rate: number): string => `${Math.round(rate * 100)}%`;

const height = 250;
const margin = { top: 26, right: 20, bottom: 42, left: 44 };

/** Round steps from 0 to last, at most so many of them. */
function ticks(last: number, most: number): number[] {
  const least = Math.max(last / most, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const gap = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  return Array.from({ length: Math.floor(last / gap) + 1 }, (_, i) => i * gap);
}

/** The pass rate of the forks that begin before each step, with its interval. */
export function Plot({ bisect, steps }: { bisect: BisectInfo; steps: number }): JSX.Element {
  const figure = useRef<HTMLElement>(null);
  const [width, setWidth] = useState(600);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => entry && setWidth(entry.contentRect.width));
    if (figure.current) observer.observe(figure.current);
    return () => observer.disconnect();
  }, []);
  const { drop, estimates } = bisect;
  const last = Math.max(steps - 1, estimates.at(-1)?.step ?? 0, 1);
  const [left, right, bottom] = [margin.left, width - margin.right, height - margin.bottom];
  const x = (step: number): number => left + ((step + 0.5) / (last + 1)) * (right - left);
  const y = (rate: number): number => bottom - rate * (bottom - margin.top);
  const judged = estimates.flatMap(({ passRate, ...rest }) => (passRate === null ? [] : [{ ...rest, passRate }]));
  const [first, final] =
    bisect.step === null ? [drop?.firstStep ?? 0, drop?.lastStep ?? 0] : [bisect.step, bisect.step];
  const bandWidth = Math.max(x(final + 0.5) - x(first - 0.5), 3);
  const middle = x((first + final) / 2);
  return (
    <figure ref={figure} class="bisect-plot">
      <svg width={width} height={height} role="img" aria-label={`Pass rate by step. ${bisect.summary}`}>
        {drop && (
          <g class="plot-drop">
            <rect x={middle - bandWidth / 2} y={margin.top} width={bandWidth} height={bottom - margin.top} />
            <text x={Math.min(middle, right - 36)} y={margin.top - 12}>
              {first === final ? `Step ${first}` : `Steps ${first}–${final}`}
            </text>
          </g>
        )}
        {[0, 0.25, 0.5, 0.75, 1].map((rate) => (
          <g key={rate} class="plot-grid">
            <line x1={left} x2={right} y1={y(rate)} y2={y(rate)} />
            <text x={left - 8} y={y(rate) + 4}>
              {percent(rate)}
            </text>
          </g>
        ))}
        {ticks(last, (right - left) / 44).map((step) => (
          <text key={step} x={x(step)} y={bottom + 20}>
            {step}
          </text>
        ))}
        <text x={(left + right) / 2} y={height - 4}>
          Forked just before step
        </text>
        <polyline
          class="plot-line"
          points={judged.map(({ step, passRate }) => `${x(step)},${y(passRate)}`).join(" ")}
        />
        {judged.map(({ step, passRate, passes, trials, interval }) => {
          const [low = passRate, high = passRate] = interval ?? [];
          return (
            <g key={step} class="plot-point" data-named={step === bisect.step}>
              <title>{`Before step ${step}: ${passes} of ${trials} pass (${percent(low)} to ${percent(high)})`}</title>
              <path d={`M${x(step) - 3},${y(low)}h6m-3,0V${y(high)}m-3,0h6`} />
              <circle cx={x(step)} cy={y(passRate)} r={Math.min(2.5 + Math.sqrt(trials), 7)} />
            </g>
          );
        })}
      </svg>
      <figcaption class="field-hint">
        Share of forks that pass. A larger dot has more forks, and its bar is the 95% interval.
      </figcaption>
    </figure>
  );
}
