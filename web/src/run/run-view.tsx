import type { JSX } from "preact";

import { Empty } from "../ui/index.ts";

export function RunView(_props: { run: string; checkpoint?: string }): JSX.Element {
  return <Empty title="Not built yet" />;
}
