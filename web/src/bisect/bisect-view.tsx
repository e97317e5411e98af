import type { JSX } from "preact";

import { Empty } from "../ui/index.ts";

export function BisectView(_props: { run: string }): JSX.Element {
  return <Empty title="Not built yet" />;
}
