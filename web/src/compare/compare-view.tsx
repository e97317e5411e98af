import type { JSX } from "preact";

import { Empty } from "../ui/index.ts";

export function CompareView(_props: { a: string; b: string }): JSX.Element {
  return <Empty title="Not built yet" />;
}
