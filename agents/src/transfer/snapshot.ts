// `snapshot`: writes an agent, with its workspace, history and shell, to a zip file.

import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseCommand, required } from "../base/arguments.js";
import { isWithin, listFolder, makeFolder, realPath, writeFile } from "../base/files.js";
import { runProgram } from "../base/programs.js";
import { removeTree, withScratch } from "../base/scratch.js";
import { confirm } from "../base/terminal.js";
import { tell } from "../base/text.js";
import { AgentFolder } from "../hosted/agent-folder.js";
import { AGENT_IN_SESSION, sessionCommand, sessionFolder, withAgentStopped } from "./session-files.js";

/** What of .agent/ moves with an agent. Its queue and its lock belong to this machine. */
export const PORTABLE = [
  "session",
  "settings.json",
  "system_prompt.txt",
  "SYSTEM_PROMPT.md",
  "tools",
  "skills",
];

async function copyInto(target: string, source: string, names: string[]): Promise<void> {
  makeFolder(target);
  const paths = names.map((name) => join(source, name)).filter(existsSync);
  if (paths.length > 0) await runProgram("cp", ["-a", "--reflink=auto", "-t", target, "--", ...paths]);
}

/** Puts the shell and the agent together as a session in a state folder of its own, and snapshots that. */
async function write(folder: AgentFolder, output: string, scratch: string): Promise<string[]> {
  const session = sessionFolder("agent", join(scratch, "shell-execute"));
  const shell = sessionFolder(folder.shellName);
  await copyInto(session, shell, ["session.json", "rule-history", "home", "copies"]);
  // An agent that has never run here has no shell yet.
  if (!existsSync(join(session, "session.json"))) {
    writeFile(
      join(session, "session.json"),
      JSON.stringify({ v: 1, folder: "", exported: {}, unexported: {} }),
    );
  }
  const inside = join(session, AGENT_IN_SESSION);
  await removeTree(inside);
  await copyInto(inside, folder.path, ["workspace"]);
  await copyInto(join(inside, ".agent"), folder.own, PORTABLE);
  const lines = await sessionCommand(["snapshot", "agent", "--output", output, "--yes"], scratch);
  return lines.map((line) => line.replaceAll(AGENT_IN_SESSION.replace("home", "~"), folder.path));
}

export async function main(args: string[]): Promise<number> {
  const { values } = parseCommand("snapshot", args);
  const folder = new AgentFolder(realPath(required(values["data-dir"], "data-dir")));
  const output = resolve(required(values.output, "output"));
  if (listFolder(folder.own).length === 0)
    throw new Error(`${folder.path} has no .agent/, so it is no agent's folder`);
  if (isWithin(realPath(output), folder.workspace))
    throw new Error("--output must be outside the agent's workspace");
  if (existsSync(output) && !values.yes && !(await confirm(`${output} exists`, "Overwrite it"))) return 0;
  const lines = await withAgentStopped(folder, () =>
    withScratch((scratch) => write(folder, output, scratch)),
  );
  if (existsSync(join(folder.own, "mcp.json")))
    lines.push("left out .agent/mcp.json, which may hold secrets");
  if (folder.queue.open().length > 0) lines.push("left out the messages that are still waiting");
  for (const line of [...lines, `wrote ${output}`]) tell(line);
  return 0;
}
