import type { DiffRow } from "../api/types.ts";

/** Consecutive rows that are all equal, or one row that is not. */
export interface Stretch {
  /** The first row's place among those of all pages. */
  at: number;
  rows: DiffRow[];
  equal: boolean;
}

export function stretches(rows: DiffRow[], first: number): Stretch[] {
  const all: Stretch[] = [];
  rows.forEach((row, i) => {
    const equal = row.status === "same";
    const last = all.at(-1);
    if (equal && last?.equal) last.rows.push(row);
    else all.push({ at: first + i, rows: [row], equal });
  });
  return all;
}
