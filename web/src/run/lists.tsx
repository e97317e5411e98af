import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Family, Finding, RunInfo } from "../api/types.ts";
import { links } from "../router.ts";
import { Button, Empty, formatAgo, Icon, oneLine, plural, StatusBadge } from "../ui/index.ts";
import { stepOf, toneOf } from "./describe.ts";

const findingsAtOnce = 200;

interface FindingsProps {
  findings: Finding[];
  selected: number;
  onSelect: (step: number) => void;
}

export function FindingList({ findings, selected, onSelect }: FindingsProps): JSX.Element {
  const [shown, setShown] = useState(findingsAtOnce);
  if (findings.length === 0) {
    return <Empty title="Nothing stands out">No call failed or was repeated, and the model lost no context.</Empty>;
  }
  return (
    <div class="side-list">
      {findings.slice(0, shown).map((finding, at) => (
        <button key={at} type="button" aria-current={finding.step === selected} onClick={() => onSelect(finding.step)}>
          <span class={`mark tone-${toneOf(finding)}`}>
            <Icon name={toneOf(finding) === "bad" ? "error" : "warning"} />
          </span>
          <span class="grow">{oneLine(finding.text)}</span>
          <span class="muted number">step {finding.step}</span>
        </button>
      ))}
      {shown < findings.length && (
        <Button variant="quiet" onClick={() => setShown(shown + findingsAtOnce)}>
          Show more
        </Button>
      )}
    </div>
  );
}

export function FamilyList({ family, current }: { family: Family; current: RunInfo }): JSX.Element {
  const [root] = family.runs;
  if (!root || family.runs.length < 2) {
    return <Empty title="No forks yet">Select a step and choose “Fork from here”.</Empty>;
  }
  const forks = Map.groupBy(family.runs, ({ parentRunId }) => parentRunId);
  const branch = (run: RunInfo, depth: number): JSX.Element[] => [
    <a
      key={run.runId}
      href={links.run(run.runId)}
      aria-current={run.runId === current.runId}
      style={{ paddingLeft: `${16 + 16 * Math.min(depth, 6)}px` }}
    >
      {depth > 0 && <Icon name="fork" />}
      <span class="grow">
        <span class="mono">{run.runId}</span>
        <span class="muted truncate side-note">
          {run.fromCheckpoint && `from step ${stepOf(run.fromCheckpoint)} · `}
          {plural(run.totals.steps, "step")} · {formatAgo(run.startedAt)}
        </span>
      </span>
      <StatusBadge status={run.status} />
    </a>,
    ...(forks.get(run.runId) ?? []).flatMap((fork) => branch(fork, depth + 1)),
  ];
  return (
    <div class="side-list">
      {branch(root, 0)}
      {family.more && <a href={links.runs()}>The list of runs has the other forks.</a>}
    </div>
  );
}
