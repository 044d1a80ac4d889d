// `restore`: makes an agent from a snapshot of ours, or from one of containerized-strands-agents.

import fs from "node:fs";
import { join, resolve } from "node:path";
import { parseCommand, required, UsageError } from "../base/arguments.js";
import { inFolder, makeFolder, realPath, unlessMissing } from "../base/files.js";
import { runProgram } from "../base/programs.js";
import { removeTree, withScratch } from "../base/scratch.js";
import { confirm } from "../base/terminal.js";
import { cutEnd, quote, tell } from "../base/text.js";
import { AgentFolder } from "../hosted/agent-folder.js";
import { AGENT_IN_SESSION, restoreSession, sessionFolder, withAgentStopped } from "./session-files.js";
import { PORTABLE } from "./snapshot.js";
import { namesInZip, unzip } from "./zip.js";

export interface RestoreOptions {
  "max-mib"?: string;
  yes?: boolean;
}

export function mostMibOf(options: RestoreOptions): number {
  const given = options["max-mib"] ?? "4096";
  if (!/^[1-9]\d{0,8}$/.test(given)) throw new UsageError("--max-mib must be a whole number above 0");
  return Number(given);
}

export async function kindOfZip(file: string): Promise<"agent" | "shell" | "plain" | "other"> {
  const names = await namesInZip(file);
  if (names.some((name) => name.startsWith(".agent/"))) return "plain";
  if (!names.includes("snapshot.json")) return "other";
  return names.some((name) => name.startsWith(`${AGENT_IN_SESSION}/.agent/`)) ? "agent" : "shell";
}

export async function mayWriteInto(path: string, what: string, { yes }: RestoreOptions): Promise<boolean> {
  if (yes || !unlessMissing(() => fs.readdirSync(path))?.length) return true;
  return confirm(`${path} is not empty`, what);
}

function statusOf(path: string): fs.Stats | undefined {
  return fs.lstatSync(path, { throwIfNoEntry: false });
}

/** Moves all of `source` over `target`. A link on either side is replaced or moved, and never entered. */
function merge(source: string, target: string): void {
  if (statusOf(source)?.isDirectory() && statusOf(target)?.isDirectory()) {
    for (const name of fs.readdirSync(source)) merge(join(source, name), join(target, name));
    return;
  }
  fs.rmSync(target, { recursive: true, force: true });
  fs.renameSync(source, target);
}

/** Waiting messages go to the restored agent. One that has begun cannot, as its commands would run a second time. */
function cancelBegunMessage({ queue }: AgentFolder): void {
  const task = queue.next();
  if (task?.firstMessage === undefined) return;
  // It may have ended just before its process did.
  if (queue.find(task.taskId)?.status !== "working") {
    queue.drop(task.taskId);
    return;
  }
  queue.end(task, "cancelled", "The agent's history was replaced by a snapshot's before it had answered.");
  tell(`cancelled ${task.taskId}, which had begun in the old history: ${cutEnd(task.message, 200)}`);
}

/** Two histories cannot be merged, so each part of .agent/ that a snapshot has is replaced whole. */
async function moveIn(unpacked: string, folder: AgentFolder): Promise<void> {
  for (const name of [".agent", "workspace"]) unlessMissing(() => inFolder(join(unpacked, name), () => {}));
  // The slow move between file systems is done first, so that a full disk leaves the old agent as it was.
  const draft = join(folder.own, "restoring");
  await removeTree(draft);
  try {
    await runProgram("mv", ["-T", "--", unpacked, draft]);
    cancelBegunMessage(folder);
    folder.clearProgress();
    for (const name of [...PORTABLE, "mcp.json"]) {
      const [source, target] = [join(draft, ".agent", name), join(folder.own, name)];
      if (name === "mcp.json" && !statusOf(source)) continue;
      await removeTree(target);
      if (statusOf(source)) fs.renameSync(source, target);
    }
    // Nothing else is taken, since beside the workspace it could replace any of the user's files.
    for (const name of fs.readdirSync(draft)) {
      if (name === "workspace") merge(join(draft, name), folder.workspace);
      else if (name !== ".agent") tell(`left out ${name}, which is neither in workspace/ nor in .agent/`);
    }
  } finally {
    await removeTree(draft);
  }
}

/** False if the user has declined. */
export async function restoreAgent(file: string, path: string, options: RestoreOptions): Promise<boolean> {
  const mostMib = mostMibOf(options);
  const kind = await kindOfZip(file);
  if (kind === "shell")
    throw new Error("that is a snapshot of a shell, not of an agent; use shell-execute session restore");
  if (kind === "other") throw new Error("that is no snapshot of an agent, as it has no .agent/");
  if (
    !(await mayWriteInto(
      path,
      "Replace its history, and write the snapshot's files over its workspace",
      options,
    ))
  )
    return false;
  const folder = new AgentFolder(path);
  const install = (move: () => Promise<void>) => {
    makeFolder(folder.own);
    return withAgentStopped(folder, move);
  };
  if (kind === "plain") {
    await withScratch(async (scratch) => {
      await unzip(file, join(scratch, "agent"), mostMib);
      await install(() => moveIn(join(scratch, "agent"), folder));
    });
  } else {
    await install(async () => {
      await restoreSession(file, folder.shellName, mostMib);
      await moveIn(join(sessionFolder(folder.shellName), AGENT_IN_SESSION), folder);
    });
  }
  const waiting = folder.queue.open().length;
  if (waiting > 0) tell(`messages that are still waiting, and will run first: ${waiting}`);
  tell(
    `restored the agent; to go on with it: shell-execute-agents run --data-dir ${quote(path)} --message ...`,
  );
  return true;
}

export async function main(args: string[]): Promise<number> {
  const { values } = parseCommand("restore", args);
  const file = resolve(required(values.snapshot, "snapshot"));
  await restoreAgent(file, realPath(required(values["data-dir"], "data-dir")), values);
  return 0;
}
