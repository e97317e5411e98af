import type { JSX } from "preact";
import type { Detail } from "../api/types.ts";
import { ForkForm } from "./fork-form.tsx";

interface Props {
  /** Its checkpoint is the one to fork from. */
  detail: Detail;
  onClose: () => void;
}

/** Fills a scrolling column about 440 px wide, with its own heading and padding. It is keyed by checkpoint. */
export function ForkPanel({ detail: { run, checkpoint }, onClose }: Props): JSX.Element {
  return (
    <ForkForm
      run={run.runId}
      initial={{ from: checkpoint.id }}
      title={`Fork from step ${checkpoint.step}`}
      onClose={onClose}
    />
  );
}
