export const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

/** The choices of how far to look back, by their names in an address. */
export const PERIODS = new Map([
  ["1h", { name: "Last hour", length: HOUR }],
  ["24h", { name: "Last 24 hours", length: DAY }],
  ["7d", { name: "Last 7 days", length: 7 * DAY }],
  ["30d", { name: "Last 30 days", length: 30 * DAY }],
]);

function formatter(options: Intl.DateTimeFormatOptions): (time: number) => string {
  const format = new Intl.DateTimeFormat(undefined, { hourCycle: "h23", ...options });
  // Another machine's entry can have any number as its time, and `format` throws for one out of range.
  return (time) => (Number.isNaN(new Date(time).getTime()) ? String(time) : format.format(time));
}

export const timeOfDay = formatter({ timeStyle: "medium" });
export const dayOf = formatter({ dateStyle: "full" });
export const dateAndTime = formatter({ dateStyle: "medium", timeStyle: "medium" });

export function duration(milliseconds: number): string {
  if (milliseconds < 1000) return `${Number(milliseconds.toFixed(milliseconds < 10 ? 1 : 0))} ms`;
  if (milliseconds < MINUTE) return `${Number((milliseconds / 1000).toFixed(1))} s`;
  if (milliseconds < HOUR) return `${Math.floor(milliseconds / MINUTE)} min`;
  if (milliseconds < 2 * DAY) return `${Math.floor(milliseconds / HOUR)} h`;
  return `${Math.floor(milliseconds / DAY)} days`;
}

export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${count.toLocaleString()} ${count === 1 ? noun : plural}`;
}

function baseName(path: string): string {
  return path.split("/").findLast((part) => part !== "") ?? path;
}

/** What a sandbox, a shell or a workspace is called on the page. */
export function placeName({
  session,
  workspace,
  cwd,
}: {
  session?: string;
  workspace?: string;
  cwd?: string;
}): string {
  return session || baseName(workspace ?? cwd ?? "");
}
