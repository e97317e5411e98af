import type { JSX } from "preact";

import { Empty } from "../ui/index.ts";

export function RunsView(_props: { query: URLSearchParams }): JSX.Element {
  return <Empty title="Not built yet" />;
}
