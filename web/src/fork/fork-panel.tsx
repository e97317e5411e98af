import type { JSX } from "preact";
import type { Detail } from "../api/types.ts";
import { Empty } from "../ui/index.ts";

interface Props {
  /** Its checkpoint is the one to fork from. */
  detail: Detail;
  onClose: () => void;
}

/** Fills a scrolling column about 440 px wide, with its own heading and padding. It is keyed by checkpoint. */
export function ForkPanel(_props: Props): JSX.Element {
  return <Empty title="Not built yet" />;
}
