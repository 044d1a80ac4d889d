// What the framework adapters tell a model about a shell and about its commands.

import type { ShellResult } from "../shell.js";

/** For each stream. A shell keeps 1 MiB, which would fill most models' context. */
export const MAX_MODEL_CHARS = 30_000;

export const SHELL_DESCRIPTION =
  "Run a bash command in a sandbox, and get its output and exit code. The current folder, variables and " +
  "background jobs last from call to call. A command that is not allowed does not run, and stderr says why. " +
  "rm, chmod and chown are never allowed.";

export const COMMAND_SCHEMA = {
  type: "object" as const,
  properties: { command: { type: "string" as const, description: "The bash command." } },
  required: ["command"],
  additionalProperties: false,
};

/** Keeps the start and the end, where errors usually are. `tail` is the true end, if the shell has cut `text`. */
function shortened(text: string, tail: string | undefined, limit: number): string {
  if (tail === undefined && text.length <= limit) return text;
  const half = Math.max(1, Math.floor(limit / 2));
  return `${text.slice(0, half)}\n[output left out]\n${(tail ?? text).slice(-half)}`.toWellFormed();
}

export type ModelOutput = {
  exitCode: number;
  stdout: string;
  /** Ends with the reason for a refusal or a timeout, and any hints. */
  stderr: string;
  /** Whether part of the output is left out. */
  truncated: boolean;
  /** What background jobs have printed since the last command. */
  jobOutput?: string;
} & Pick<ShellResult, "id" | "changes">;

export function modelOutput(result: ShellResult, limit = MAX_MODEL_CHARS): ModelOutput {
  const { status, id, changes, jobOutput } = result;
  const stdout = shortened(result.stdout, result.stdoutTail, limit);
  const stderr = shortened(result.stderr, undefined, limit);
  const errorTail = result.stderrTail && `[end of stderr]\n${result.stderrTail.slice(-limit / 2)}`;
  return {
    exitCode: status,
    stdout,
    stderr: (stderr + (errorTail ?? "")).toWellFormed(),
    truncated: result.truncated || stdout !== result.stdout || stderr !== result.stderr,
    ...(jobOutput && { jobOutput: shortened(jobOutput, undefined, limit) }),
    id,
    ...(changes && { changes }),
  };
}

/** The output of background jobs, for a framework whose result has no field for it. */
export function jobNote({ jobOutput }: ModelOutput): string {
  return jobOutput ? `[output of background jobs]\n${jobOutput}` : "";
}
