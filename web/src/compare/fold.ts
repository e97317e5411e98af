import type { DiffRow } from "../api/types.ts";

/** Consecutive rows that are of no interest, or one row that is. */
export interface Stretch {
  /** The first row's place among those of all pages. */
  at: number;
  rows: DiffRow[];
  quiet: boolean;
}

export function stretches(rows: DiffRow[], first: number, foldsWording: boolean): Stretch[] {
  const all: Stretch[] = [];
  rows.forEach((row, i) => {
    const quiet = row.status === "same" || (foldsWording && row.reworded === true);
    const last = all.at(-1);
    if (quiet && last?.quiet) last.rows.push(row);
    else all.push({ at: first + i, rows: [row], quiet });
  });
  return all;
}
