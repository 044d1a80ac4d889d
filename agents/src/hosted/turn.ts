// Runs one message of a hosted agent. Each step is on the disk before it has an effect, so that after a crash the
// turn goes on from there, and no tool call is made a second time.

import { Message, type MessageData } from "@strands-agents/sdk";
import { converse, makeAgent, textOfMessage } from "../loop.js";
import type { ModelChoice } from "../model/choice.js";
import { makeModel } from "../model/providers.js";
import type { Toolbox } from "../tools/toolbox.js";
import { type AgentFolder, noProgress } from "./agent-folder.js";
import { textOf, toolUsesOf } from "./history.js";
import type { Task } from "./queue.js";
import { Recorder } from "./recorder.js";

const USUAL_PROMPT =
  "You are an autonomous agent. Nobody watches while you work, so carry the job through to its end, check the " +
  "result, and then answer with what you did and what is left. Your last message is all that the sender gets.";

const INTERRUPTED =
  "The agent was interrupted before this call gave a result. It may have run in full, in part or not at all, and " +
  "it was not started again. Look at what it has done before you repeat it.";

/** Gives each tool call that has no result its saved one, or else says that it was interrupted. */
function answerOpenCalls(folder: AgentFolder): void {
  const last = folder.history.last();
  const calls = last ? toolUsesOf(last.message) : [];
  if (calls.length === 0) return;
  const saved = folder.progress();
  const { results, commands } = saved.index === folder.history.count() - 1 ? saved : noProgress();
  const content = calls.map(({ toolUseId }) => ({
    toolResult: results.find((each) => each.toolUseId === toolUseId) ?? {
      toolUseId,
      status: "error",
      content: [{ text: INTERRUPTED }],
    },
  }));
  folder.history.append({ role: "user", content }, { commands });
}

/** Ends a turn that the model has not, so that the history stays one that a provider accepts. */
export function closeTurn(folder: AgentFolder, text: string, failed: boolean): void {
  answerOpenCalls(folder);
  if (folder.history.last()?.message.role !== "user") return;
  folder.history.append({ role: "assistant", content: [{ text }] }, { failed });
}

/** Gives the answer, or undefined if `signal` has ended the turn. */
export async function runTurn(
  folder: AgentFolder,
  task: Task,
  choice: ModelChoice,
  openToolbox: () => Promise<Toolbox>,
  signal: AbortSignal,
): Promise<string | undefined> {
  const { history } = folder;
  answerOpenCalls(folder);
  task.firstMessage ??= history.count();
  task.starts += 1;
  folder.queue.save(task);
  if (history.count() === task.firstMessage)
    history.append({ role: "user", content: [{ text: task.message }] });
  const last = history.at(history.count() - 1);
  if (last.failed) throw new Error(textOf(last.message).replace(/^Error: /, ""));
  if (last.message.role === "assistant") return textOf(last.message);

  const model = await makeModel(choice);
  const toolbox = await openToolbox();
  const equipment = await toolbox.equip(signal);
  const context = history.context();
  const messages = context.messages.map((data) => Message.fromJSON(data as MessageData));
  const summary = context.summary && Message.fromJSON(context.summary as MessageData);
  const recorder = new Recorder(folder, messages, summary);
  const agent = makeAgent({
    model,
    toolbox,
    equipment,
    systemPrompt: folder.systemPrompt() || USUAL_PROMPT,
    messages: summary ? [summary, ...messages] : messages,
    onNotice: (text) => recorder.notice(text),
  });
  recorder.listenTo(agent);
  toolbox.jail.onEntry = (entry) => recorder.command(entry);
  try {
    const result = await converse(agent, undefined, signal);
    if (result.stopReason === "cancelled") return undefined;
    return [textOfMessage(result.lastMessage), ...equipment.problems.map((each) => `[${each}]`)].join("\n\n");
  } finally {
    recorder.stop();
    toolbox.jail.onEntry = undefined;
  }
}
