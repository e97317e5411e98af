import type { JSX } from "preact";

import { Empty } from "../ui/index.ts";

export function SettingsView(): JSX.Element {
  return <Empty title="Not built yet" />;
}
