import "./compare.css";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { get } from "../api/client.ts";
import type { DiffPage } from "../api/types.ts";
import { Checkbox } from "../fork/controls.tsx";
import { links, useTitle } from "../router.ts";
import { Button, ErrorState, formatCount, LinkButton, Loading, Notice, Tabs, useLoad } from "../ui/index.ts";
import { Files } from "./files.tsx";
import { Partings } from "./partings.tsx";
import { type Jump, Rows } from "./rows.tsx";
import { type Pair, SideCard, sides } from "./side.tsx";

const pageSize = 100;
const pageOf = (row: number): number => row - (row % pageSize);

interface Shown {
  page: DiffPage;
  from: number;
}

/** Without a wanted row, it loads the page on which the runs part. */
async function load(runs: Pair, wanted: number | undefined, signal: AbortSignal): Promise<Shown> {
  const from = wanted ?? 0;
  const page = await get<DiffPage>("/diff", { ...runs, from, limit: pageSize }, signal);
  const parting = pageOf(page.firstDivergence?.row ?? 0);
  return wanted === undefined && parting > 0 ? load(runs, parting, signal) : { page, from };
}

export function CompareView({ a, b }: Pair): JSX.Element {
  useTitle(`${a} against ${b}`);
  const [wanted, setWanted] = useState<number>();
  const [jump, setJump] = useState<Jump>();
  const [tab, setTab] = useState<"steps" | "files">("steps");
  const [foldsWording, setFoldsWording] = useState(false);
  const loaded = useLoad((signal) => load({ a, b }, wanted, signal), [a, b, wanted]);
  const page = loaded.value?.page;
  const from = loaded.value?.from ?? 0;
  const runs = page ? { a: page.a.run.runId, b: page.b.run.runId } : { a, b };
  function goTo(row: number): void {
    if (pageOf(row) !== (wanted ?? from)) setWanted(pageOf(row));
    setTab("steps");
    setJump({ row });
  }
  const rewords = foldsWording || page?.steps.some(({ reworded }) => reworded);
  const pager = page && page.rows > pageSize && (
    <nav class="row diff-pager" aria-label="Pages" aria-busy={loaded.loading}>
      <span class="muted number">
        Rows {formatCount(from + 1)}–{formatCount(from + page.steps.length)} of {formatCount(page.rows)}
      </span>
      <Button icon="left" title="Previous rows" disabled={from === 0} onClick={() => goTo(from - pageSize)} />
      <Button icon="right" title="Next rows" disabled={page.next === undefined} onClick={() => goTo(from + pageSize)} />
    </nav>
  );
  return (
    <div class="page stack compare">
      <div class="row">
        <h1 class="grow">Compare runs</h1>
        <LinkButton icon="exchange" href={links.compare(runs.b, runs.a)}>
          Swap sides
        </LinkButton>
      </div>
      <div class="compare-pair">
        {sides.map((side) => (
          <SideCard key={side} side={side} runs={runs} totals={page} />
        ))}
      </div>
      {loaded.error ? (
        <ErrorState error={loaded.error} retry={loaded.reload} />
      ) : (
        !page && <Loading label="Aligning the runs" />
      )}
      {page && (
        <>
          {sides.some((side) => page[side].run.status === "running") && (
            <Notice>
              <span class="row">
                One of the runs is still going.
                <Button small onClick={loaded.reload}>
                  Compare again
                </Button>
              </span>
            </Notice>
          )}
          <Partings page={page} onJump={goTo} />
          <Tabs
            label="What to compare"
            tabs={[
              { id: "steps", label: "Steps", count: page.rows },
              { id: "files", label: "Files", count: page.files.length },
            ]}
            selected={tab}
            onSelect={setTab}
          />
          {tab === "steps" ? (
            <>
              {(pager || rewords) && (
                <div class="row">
                  <span class="grow">
                    {rewords && (
                      <Checkbox checked={foldsWording} onChange={setFoldsWording}>
                        Fold replies that differ only in wording
                      </Checkbox>
                    )}
                  </span>
                  {pager}
                </div>
              )}
              <Rows {...{ page, from, foldsWording, jump }} />
              {pager}
            </>
          ) : page.files.length > 0 ? (
            <Files files={page.files} />
          ) : (
            <p class="muted">Neither run changed a file in a recorded workspace.</p>
          )}
        </>
      )}
    </div>
  );
}
