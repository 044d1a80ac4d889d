// An agent's snapshot is one of its named shell, with the agent's folder in the shell's home folder. So the code of
// `shell-execute session` writes and reads it, leaves credentials out, and refuses a hostile archive.

import { join } from "node:path";
import { stateFolder } from "../base/locations.js";
import { Lock } from "../base/lock.js";
import { coreProgram, runProgram } from "../base/programs.js";
import type { AgentFolder } from "../hosted/agent-folder.js";

/** Where the agent's folder is, in a session and in its snapshot. */
export const AGENT_IN_SESSION = "home/.shell-execute-agent";

export function sessionFolder(name: string, state = stateFolder()): string {
  return join(state, "sessions", name);
}

/** Gives the lines that it has printed for a person. */
export async function sessionCommand(words: string[], stateHome?: string): Promise<string[]> {
  const env = { ...process.env, ...(stateHome && { XDG_STATE_HOME: stateHome }) };
  const { stderr } = await runProgram(coreProgram(), ["session", ...words], env);
  return stderr.split("\n").flatMap((line) => line.replace(/^shell-execute: /, "") || []);
}

/** Makes the named shell from a snapshot, in place of any that has the name. */
export async function restoreSession(snapshot: string, name: string, mostMib: number): Promise<void> {
  await sessionCommand(["restore", "--snapshot", snapshot, "--max-mib", `${mostMib}`, "--yes", name]);
}

/** Keeps every process from running the agent meanwhile. One that is idle is stopped first. */
export async function withAgentStopped<T>(folder: AgentFolder, use: () => Promise<T>): Promise<T> {
  const busy = new Error(`the agent in ${folder.path} is working; wait for its answer, or stop it`);
  const isHeld = folder.isHeld;
  if (isHeld && folder.queue.open().length > 0) throw busy;
  if (isHeld) folder.queue.request("stop");
  const lock = await Lock.take(folder.lockFile, 30);
  if (!lock) throw busy;
  try {
    return await use();
  } finally {
    lock.release();
  }
}
