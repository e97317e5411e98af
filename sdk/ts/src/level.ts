export const levels = ["none", "read_only", "expensive_read", "write", "external_irreversible"] as const;

/** What a tool does to the world. */
export type SideEffectLevel = (typeof levels)[number];

export const policies = ["reuse_result", "re_execute", "mock_result", "manual_confirm", "forbid_replay"] as const;

/** What a fork does with a call. */
export type ReplayPolicy = (typeof policies)[number];
