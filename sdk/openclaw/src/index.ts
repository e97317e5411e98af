import { createDiagnosticTraceContextFromActiveScope } from "openclaw/plugin-sdk/diagnostic-runtime";

import type { PluginApi } from "./host.ts";
import { register } from "./register.ts";

export default {
  id: "retake",
  name: "Retake",
  register(api: PluginApi): void {
    register(api, () => createDiagnosticTraceContextFromActiveScope().traceId);
  },
};
