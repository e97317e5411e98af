declare module "openclaw/plugin-sdk/diagnostic-runtime" {
  export function createDiagnosticTraceContextFromActiveScope(): { traceId: string };
}
