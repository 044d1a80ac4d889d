// The shell, file and GitHub tools, under the names that the Strands programs give them.

import { makeFileEditor } from "@strands-agents/sdk/vended-tools/file-editor";
import type { ShellSandbox } from "shell-execute/strands";
import { z } from "zod";
import { cutEnd, quote } from "../base/text.js";
import { GITHUB_HEADERS, githubApiUrl } from "../jail/github.js";
import type { Jail } from "../jail/jail.js";
import { textOrThrow } from "../jail/results.js";
import { defineTool } from "./define.js";

const MOST_READ = 60_000;

export const TIMEOUT = z
  .number()
  .min(1)
  .optional()
  .describe("Seconds, to end it sooner than the usual limit would");

export const shellTool = defineTool({
  name: "shell",
  description:
    "Run a bash command in your sandbox. The current folder, variables and background jobs last from call to " +
    "call. A command that is not allowed does not run, and the result says why and what to do instead.",
  input: z.object({
    command: z.string(),
    timeout: TIMEOUT,
  }),
  async call(jail: Jail, { command, timeout }, { cancelSignal }) {
    return textOrThrow(await jail.run(command, { signal: cancelSignal, timeout }), jail.takeJobOutput());
  },
});

export const readTool = defineTool({
  name: "file_read",
  description: "Read a text file. A relative path starts at the shell's current folder.",
  input: z.object({
    path: z.string(),
    start_line: z.number().int().min(1).optional(),
    end_line: z.number().int().min(1).optional(),
  }),
  async call(sandbox: ShellSandbox, { path, start_line = 1, end_line }) {
    const lines = (await sandbox.readText(path)).split("\n");
    const text = lines.slice(start_line - 1, end_line).join("\n");
    if (text.length <= MOST_READ) return text || `[nothing there; the file has ${lines.length} lines]`;
    const shown = cutEnd(text, MOST_READ);
    const last = start_line + shown.split("\n").length - 1;
    return `${shown}\n[cut in line ${last} of ${lines.length}; use start_line to read on]`;
  },
});

export const writeTool = defineTool({
  name: "file_write",
  description: "Write a whole file, and make the folders above it.",
  input: z.object({ path: z.string(), content: z.string() }),
  async call(sandbox: ShellSandbox, { path, content }) {
    await sandbox.writeText(path, content);
    return `Wrote ${Buffer.byteLength(content)} bytes to ${path}`;
  },
});

/** It works in the sandbox of whichever agent calls it. */
export const EDITOR = makeFileEditor({ name: "editor" });

// Strands describes this field as a tuple, and not every provider's schemas have those.
Object.assign(EDITOR.toolSpec.inputSchema?.properties ?? {}, {
  view_range: { type: "array", items: { type: "integer" }, description: "[first, last] line; -1 is the end" },
});

/** The request is curl's, in the jail, so the policy's rules judge it and the gateway adds the token. */
export const githubTool = defineTool({
  name: "use_github",
  description:
    "Call GitHub's REST API, to list, read, create, update and comment on issues, pull requests and reviews. " +
    'For example: POST /repos/OWNER/REPO/pulls with the body {"title": "T", "head": "BRANCH", "base": "main"}.',
  input: z.object({
    method: z.enum(["GET", "POST", "PATCH", "PUT", "DELETE"]),
    path: z.string().regex(/^\//).describe("With any query, such as /repos/OWNER/REPO/issues?state=open"),
    body: z.string().optional().describe("JSON"),
  }),
  async call(jail: Jail, { method, path, body }, { cancelSignal: signal }) {
    const words = ["curl", "-sS", "--globoff", "--fail-with-body", "-X", method, githubApiUrl() + path];
    for (const [name, value] of Object.entries(GITHUB_HEADERS)) words.push("-H", `${name}: ${value}`);
    if (body) words.push("-H", "Content-Type: application/json", "--data-raw", body);
    return textOrThrow(await jail.run(words.map(quote).join(" "), { signal }));
  },
});
