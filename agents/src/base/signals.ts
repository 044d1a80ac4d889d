// How a person or another program asks this process to end.

export const END_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** The exit status after one of them. */
export const INTERRUPTED = 130;
