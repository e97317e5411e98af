import { links, navigate } from "../router.ts";

/** What the address says. An empty value filters nothing. */
export interface Filters {
  q: string;
  status: string;
  mode: string;
  agent: string;
  /** Any value lists forks beside the other runs, not under their parents. */
  flat: string;
}

export const statuses = ["running", "completed", "failed", "cancelled"];
export const modes = ["live", "fork", "import"];

export function readFilters(query: URLSearchParams): Filters {
  const oneOf = (name: string, allowed: string[]): string => allowed.find((value) => value === query.get(name)) ?? "";
  return {
    q: query.get("q")?.trim() ?? "",
    status: oneOf("status", statuses),
    mode: oneOf("mode", modes),
    agent: query.get("agent") ?? "",
    flat: query.get("flat") ?? "",
  };
}

export function showFilters(filters: Filters): void {
  const search = new URLSearchParams(Object.entries(filters).filter(([, value]) => value)).toString();
  navigate(links.runs() + (search && `?${search}`), { replace: true });
}

export const isFiltered = ({ q, status, mode, agent }: Filters): boolean => Boolean(q || status || mode || agent);
