import type { JSX } from "preact";
import type { DiffPage, Divergence } from "../api/types.ts";
import { Button, Notice, oneLine } from "../ui/index.ts";
import { Changes } from "./changes.tsx";

const kinds: Record<string, string> = {
  prompt: "The model was sent something else",
  reply: "The model replied differently",
  arguments: "The arguments differ",
  result: "The results differ",
  only_a: "Only A has this step",
  only_b: "Only B has this step",
  tool: "The runs call different tools",
  order: "The runs make the same calls in another order",
};

interface Props {
  page: DiffPage;
  onJump: (row: number) => void;
}

/** Says where the runs part, and where that first reaches the world. */
export function Partings({ page, onJump }: Props): JSX.Element {
  const { firstDivergence, firstWrite, firstCall, undeclared } = page;
  if (!firstDivergence) return <Notice tone="good">The runs differ in no step.</Notice>;
  const write = firstWrite && !firstWrite.undeclared ? firstWrite : undefined;
  const call = write ?? firstWrite ?? firstCall;
  const why =
    undeclared.length > 0
      ? `No known write differs. These tools have no level, and may write: ${oneLine(undeclared.join(", "))}.`
      : "No write differs.";
  return (
    <div class="compare-pair">
      <Parting title="First difference" parting={firstDivergence} onJump={onJump} />
      {call ? (
        <Parting
          title={write ? "First write that differs" : "First call that differs"}
          parting={call}
          onJump={onJump}
          note={write ? undefined : why}
        />
      ) : (
        <section class="card parting">
          <h2>No tool call differs</h2>
          <p class="muted">The runs make the same calls, and get the same results.</p>
        </section>
      )}
    </div>
  );
}

function Parting({
  title,
  parting,
  note,
  onJump,
}: { title: string; parting: Divergence; note?: string } & Pick<Props, "onJump">): JSX.Element {
  const steps = [parting.a !== null && `step ${parting.a} of A`, parting.b !== null && `step ${parting.b} of B`];
  return (
    <section class="card parting" aria-label={title}>
      <div class="row">
        <h2 class="grow">{title}</h2>
        <Button small icon="down" onClick={() => onJump(parting.row)}>
          Go to it
        </Button>
      </div>
      <p class="muted">
        {kinds[parting.kind] ?? parting.kind}: {steps.filter(Boolean).join(", ")}.
      </p>
      <div class="parting-changes">
        <Changes changes={parting.changes} />
      </div>
      {note && <p class="field-hint text">{note}</p>}
    </section>
  );
}
