// Turns what a command has done into text for a model or a person.

import type { ShellResult } from "shell-execute";
import { cutMiddle } from "../base/text.js";

/** The Node API's advice names its own options. Here the operator has flags and a policy. */
export function inOurWords(text: string): string {
  return text
    .replace(/add (\S+) to additionalCommands/g, "the operator can add --allow $1")
    .replace(/add (\S+) to allowedUrls/g, "the operator can add --allow-url $1")
    .replace(/add (\S+) to allowedTcp/g, "the operator can add --allow-tcp $1")
    .replace("set sshAgent: true", "the operator can add --ssh-agent")
    .replace("set allowUnsafeCwd: true", "add --allow-unsafe-cwd")
    .replace("raise timeoutMs (for a Shell, timeout)", "the policy's limits.timeout sets the most")
    .replace("pass an approve callback", "run it at a terminal, or start the console");
}

export function describeResult(result: ShellResult, jobOutput = ""): string {
  const stream = (start: string, tail?: string) =>
    cutMiddle(tail ? `${start}\n[...]\n${tail}` : start).trimEnd();
  const stderr = result.stderr.replace(/^shell-execute: .*/gm, inOurWords);
  const parts = [
    stream(result.stdout, result.stdoutTail),
    stderr && `[stderr]\n${stream(stderr, result.stderrTail)}`,
    jobOutput && `[output of background jobs]\n${stream(jobOutput)}`,
    result.status !== 0 && `[exit status ${result.status}]`,
  ];
  return parts.filter(Boolean).join("\n") || "[no output]";
}

/** For a tool's callback, which reports a failure by throwing. */
export function textOrThrow(result: ShellResult, jobOutput = ""): string {
  const text = describeResult(result, jobOutput);
  if (result.status !== 0) throw new Error(text);
  return text;
}

/** What one of our own programs in the jail has printed. */
export function jsonOrThrow(result: ShellResult): unknown {
  if (result.stdoutTail) throw new Error("the answer is larger than the policy's limits.max_output");
  textOrThrow(result);
  return JSON.parse(result.stdout);
}
