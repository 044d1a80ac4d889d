// What the server's /api routes give and take. Each request carries "Authorization: Bearer CONSOLE_KEY".
// A failure has a status of 400 or more and the body of an ApiFailure. Times are epoch milliseconds.

import type { AuditEntry, Diff, HistoryEntry } from "../../bindings-ts/src/results";

// The server writes these with the same code as the Node API does. scripts/generate keeps them true.
export type { Applied, Changes, Diff, UndoResult } from "../../bindings-ts/src/results";

export interface ApiFailure {
  code: number;
  message: string;
}

/** GET /api/status */
export interface ServerStatus {
  version: string;
  host: string;
  now: number;
  /** Whether `shell-execute-agents` is there to answer the routes under /api/agents. */
  hasAgents: boolean;
}

/**
 * GET /api/events is a stream of server-sent events, whose `data` names what has changed and should be fetched
 * again. It starts with one of each, and has a comment line at least every 15 seconds.
 */
export type Topic = "questions" | "entries" | "sandboxes";

/** GET /api/questions gives `{questions}`, oldest first. Its texts are already escaped for display. */
export interface OpenQuestion {
  id: string;
  asked: number;
  /** With no answer by then, it is declined. */
  deadline: number;
  /** The id that the audit log will have it under. */
  attempt: string;
  /** The name of the sandbox or shell, or "". */
  session: string;
  cwd: string;
  /** The command's lines. */
  lines: string[];
  /** The programs, folder, rule and grants, as the terminal shows them. */
  facts: { label: string; text: string }[];
  /** Answers that last longer than once: "always", "program", "reading" or "shell". */
  offers: { name: string; text: string }[];
}

/** POST /api/questions/ID. The status is 404 if the question is no longer open. */
export interface Answer {
  /** "once", "no", or the name of an offer. */
  answer: string;
}

/** GET /api/places gives `{places}`: the 500 that were last active, newest first, then unused sandboxes. */
export interface Place {
  id: string;
  kind: "sandbox" | "shell" | "workspace";
  host: string;
  user: string;
  /** The name of the sandbox or shell, or "". */
  session: string;
  workspace: string;
  /** False if its entries came from another machine. Then there is no diff, undo or copy. */
  isLocal: boolean;
  lastActive: number;
  attempts: number;
  /** For a sandbox. */
  state?: "running" | "paused" | "ended";
  template?: string;
  /** If true, /api/places/ID/changes works. */
  hasCopy: boolean;
}

/** "running" has no end yet, "failed" has a status other than 0, and "allowed" is a decision's. */
export type Outcome = "ok" | "failed" | "refused" | "running" | "allowed";

/** A command, a file call or a decision: the fields of its last audit entry. No text is escaped. */
export interface Attempt extends Omit<AuditEntry, "v" | "event" | "approval" | "requests"> {
  /** Names it in a link, and sorts it by time. */
  key: string;
  began: number;
  outcome: Outcome;
  place: string;
  isLocal: boolean;

  // The log has more kinds of entry than the Node API reports, and these fields too.
  event: string;
  approval?: string;
  workspace?: string;
  parent?: string;
  method?: string;
  url?: string;
}

/** The query of /api/attempts, /api/chart and /api/export. An attempt must pass all that is given. */
export interface Search {
  since?: number;
  until?: number;
  host?: string;
  user?: string;
  /** A base name or a path. */
  program?: string;
  /** A file or folder: an absolute path, or the end of one. */
  file?: string;
  /** A host, or a URL with its host, with which a request's URL starts. */
  url?: string;
  outcome?: Outcome;
  /** A part of the command. */
  text?: string;
  place?: string;
  session?: string;
  /** An attempt's `id`. Give `session` or `place` too, or the search is slow. */
  id?: string;
}

/** GET /api/attempts?SEARCH&limit=50&before=NEXT. Newest first; `limit` is at most 500. */
export interface AttemptPage {
  attempts: Attempt[];
  /** Set if there may be older ones. A slow search stops early, so a page can be short or empty and still have it. */
  next?: string;
  /** With `next`: the time back to which it has looked. */
  searchedTo?: number;
}

/** GET /api/attempts/KEY */
export interface AttemptDetail {
  attempt: Attempt;
  /** The first 200 decisions about its requests, tool calls and protected files, oldest first. */
  decisions: Attempt[];
  /** The end of what it printed, for a recent command of a sandbox. The audit log holds no output. */
  output?: string;
}

/** GET /api/attempts/KEY/diff. The status is 404, with the reason, if the journal does not have it. */
export interface AttemptDiff {
  state: HistoryEntry["state"];
  diff: Diff;
}

// POST /api/attempts/KEY/undo, with the body `{}`, gives an UndoResult.

/** GET /api/places/ID/changes */
export interface CopyChanges {
  diff: Diff;
  /** Stands for this very diff. */
  review: string;
}

/**
 * POST /api/places/ID/apply gives Applied, and /api/places/ID/discard gives `{}`. The status is 409 if the copy
 * has changed since `review`, or if another process is using the shell.
 */
export interface ChosenChanges {
  /** As in the diff's lists. Left out: all, with the refs. */
  paths?: string[];
  review: string;
}

/** GET /api/chart?SEARCH. Without `since` it starts at the first match. */
export interface Chart {
  /** The width of a bucket, in milliseconds. */
  step: number;
  /** At most 61, oldest first. `ok` counts "allowed" and "running" too. */
  buckets: { start: number; ok: number; failed: number; refused: number }[];
  /** Set if counting took too long. Nothing before this time is counted. */
  countedFrom?: number;
}

// GET /api/export?SEARCH&format=csv|jsonl gives every match, newest first, as a file.

/** GET /api/logs gives `{logs}`. */
export interface LogStatus {
  /** A local log's path, or "user@host" for received entries. */
  name: string;
  isLocal: boolean;
  entries: number;
  lastEntry: number;
  chain: "whole" | "gap" | "broken" | "unreadable";
  /** The first 20. */
  findings: { place: string; text: string; time?: number }[];
}

/** GET /api/policies gives `{policies}`, one for each template. */
export interface PolicyView {
  template: string;
  /** The preset's name or the file's path. */
  policy: string;
  /** What `policy show` prints. */
  inForce: string;
}

/** GET /api/policies/TEMPLATE/suggestion?since=TIME */
export interface Suggestion {
  /** What `policy suggest` prints. Empty if there is nothing to add. */
  toml: string;
  /** Such as the refusals that no addition would lift. */
  notes: string[];
}
