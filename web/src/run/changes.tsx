import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Change, ContextChanges } from "../api/types.ts";
import { Badge, Code, Empty, oneLine, WordDiff } from "../ui/index.ts";
import { Section } from "./message.tsx";

const changesAtOnce = 40;

function ChangeView({ change }: { change: Change }): JSX.Element {
  const text = change.after || change.before;
  return (
    <div class="pieces">
      <div class="row">
        <Badge tone={change.notable ? "warn" : "neutral"}>{change.kind.replace("_", " ")}</Badge>
        <span class="grow">{oneLine(change.text)}</span>
      </div>
      {change.segments ? (
        <div class="change-words">
          <WordDiff segments={change.segments} />
        </div>
      ) : (
        text && <Code text={text} lines={6} />
      )}
    </div>
  );
}

/** How a request differs from the one before it in its thread, the notable changes first. */
export function Changes({ changes }: { changes?: ContextChanges }): JSX.Element {
  const [shown, setShown] = useState(changesAtOnce);
  if (!changes) return <Empty title="Nothing to compare with">This is the first request of its thread.</Empty>;
  if (changes.changes.length === 0)
    return <Empty title="Nothing changed">The model saw the same as at step {changes.since}.</Empty>;
  const ordered = changes.changes.toSorted((a, b) => Number(Boolean(b.notable)) - Number(Boolean(a.notable)));
  return (
    <Section title="What changed in the context" note={`since step ${changes.since}`}>
      <div class="stack">
        {ordered.slice(0, shown).map((change, at) => (
          <ChangeView key={at} change={change} />
        ))}
      </div>
      {shown < ordered.length && (
        <button type="button" class="fold" onClick={() => setShown(shown + 5 * changesAtOnce)}>
          Show more ({ordered.length - shown} left)
        </button>
      )}
    </Section>
  );
}
