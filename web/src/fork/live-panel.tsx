import type { JSX } from "preact";
import type { Output, Question, RunInfo } from "../api/types.ts";
import { Empty } from "../ui/index.ts";

interface Props {
  run: RunInfo;
  /** Neighbouring pieces of the kind "text" are joined. */
  output: Output[];
  questions: Question[];
}

/** Fills the same column as the fork panel, for a fork that runs or has printed something. */
export function LivePanel(_props: Props): JSX.Element {
  return <Empty title="Not built yet" />;
}
