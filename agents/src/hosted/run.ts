// `run`: one message to the agent in a folder, with no server.

import { join } from "node:path";
import { parseCommand, required, UsageError } from "../base/arguments.js";
import { readText, realPath } from "../base/files.js";
import { END_SIGNALS, INTERRUPTED } from "../base/signals.js";
import { approveWith, askLine, hasTerminal } from "../base/terminal.js";
import { escapeForDisplay, tell } from "../base/text.js";
import { askForServers } from "../jail/ask-for-servers.js";
import { loadPolicy, type Policy } from "../jail/policy.js";
import { choiceInOptions, defaultChoice } from "../model/choice.js";
import { AgentFolder } from "./agent-folder.js";
import { callersMcpConfig, operatorsMcpConfig } from "./mcp-paths.js";
import { Supervisor } from "./supervisor.js";

async function settleMcpConfig(folder: AgentFolder, file: string | undefined, policy: Policy): Promise<void> {
  if (file) {
    const text = readText(realPath(file));
    if (text === undefined) throw new Error(`there is no file ${file}`);
    return folder.saveMcpConfig(operatorsMcpConfig(text, file, folder, policy));
  }
  const saved = folder.mcpConfig();
  if (saved === undefined || folder.consentTo(saved).isGiven) return;
  const own = join(folder.own, "mcp.json");
  const copy = callersMcpConfig(saved, own);
  if (await askForServers(own, copy, policy, askLine)) folder.saveMcpConfig(copy);
}

export async function main(args: string[]): Promise<number> {
  const { values } = parseCommand("run", args);
  const folder = new AgentFolder(realPath(required(values["data-dir"], "data-dir")));
  const message = required(values.message, "message");
  if (!message.trim()) throw new UsageError("--message must not be empty");
  const model = defaultChoice(values);
  const policy = await loadPolicy(values);

  folder.make();
  if (values["system-prompt"] && !folder.saveSystemPrompt(values["system-prompt"])) {
    tell("--system-prompt is ignored, since the agent has a history");
  }
  await settleMcpConfig(folder, values["mcp-config"], policy);
  folder.changeModel(choiceInOptions(values), model);

  const approve = hasTerminal() ? approveWith(askLine, policy.facts.requiresApproval) : undefined;
  const supervisor = new Supervisor({ policy, model, idleMs: Infinity, approve }, () => [folder]);
  const { taskId } = await supervisor.submit(folder, message);
  for (const signal of END_SIGNALS) process.once(signal, () => folder.queue.request(taskId));
  let lastNotice = "";
  const task = await supervisor.until(() => {
    const failure = supervisor.failureOf(folder);
    if (failure) throw new Error("the message stays in the agent's queue");
    const found = folder.queue.find(taskId);
    const { notice } = folder.progress();
    if (found?.starts && notice && notice !== lastNotice) tell(notice);
    lastNotice = notice;
    return found?.status !== "working" && found;
  });
  if (task.status === "completed") {
    process.stdout.write(`${process.stdout.isTTY ? escapeForDisplay(task.result) : task.result}\n`);
  } else {
    tell(task.result);
  }
  await supervisor.drain();
  return task.status === "completed" ? 0 : task.status === "cancelled" ? INTERRUPTED : 1;
}
