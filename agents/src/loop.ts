// Puts the Strands agent together, for a hosted agent, the terminal agent and their sub-agents.

import {
  Agent,
  type AgentResult,
  configureLogging,
  type Message,
  type Model,
  SummarizingConversationManager,
  type Tool,
} from "@strands-agents/sdk";
import { AgentSkills } from "@strands-agents/sdk/vended-plugins/skills";
import { z } from "zod";
import { githubCredentials } from "./jail/github.js";
import { Retry } from "./model/failures.js";
import { defineTool } from "./tools/define.js";
import type { Equipment, Toolbox } from "./tools/toolbox.js";

/** Calls of the model for one message, so that a model which goes round in circles does not spend for ever. */
const MOST_STEPS = 1000;

// What matters reaches us as an error or a result. The rest would break into a prompt or a protocol.
configureLogging({ debug() {}, info() {}, warn() {}, error() {} });

export interface AgentSpec {
  model: Model;
  toolbox: Toolbox;
  equipment: Equipment;
  systemPrompt: string;
  messages: Message[];
  onNotice(text: string): void;
}

function surroundings({ toolbox, equipment }: AgentSpec): string {
  const lines = [
    `Your workspace is ${toolbox.jail.workspace}. Your tools run in a sandbox, which shows little else of the host.`,
    `A command may run for ${toolbox.jail.timeoutSeconds} s. Start a longer one in the background.`,
    "Commands cannot name rm, chmod or chown. Delete with `trash -rf PATH`, which can be undone.",
    "A host or a program that is not listed may need a person's approval. If that is refused, say so.",
  ];
  if (githubCredentials().length > 0) {
    lines.push(
      "Requests to GitHub over HTTPS are authenticated for you, also those of git and gh. You need no token.",
    );
  }
  return [...lines, ...equipment.problems].join("\n");
}

const subAgentTool = defineTool({
  name: "use_agent",
  description:
    "Hand a self-contained job to a sub-agent, and get its answer. It shares your shell and files, and knows " +
    "nothing of this conversation.",
  input: z.object({
    prompt: z.string().min(1),
    system_prompt: z.string().optional(),
    tools: z.array(z.string()).optional().describe("The names of your tools that it gets; by default all"),
  }),
  async call(parent: AgentSpec, { prompt, system_prompt, tools: names }, context) {
    const own = context.agent.toolRegistry
      .list()
      .filter(({ name }) => !["use_agent", "skills"].includes(name));
    const unknown = names?.find((name) => !own.some((each) => each.name === name));
    if (unknown) throw new Error(`a sub-agent cannot have the tool ${unknown}`);
    const equipment = { ...parent.equipment, tools: own.filter(({ name }) => names?.includes(name) ?? true) };
    const systemPrompt = system_prompt || "Do the job that you are given, and report what you did and found.";
    const agent = assemble({ ...parent, equipment, systemPrompt, messages: [] }, []);
    return textOfMessage((await converse(agent, prompt, context.cancelSignal)).lastMessage);
  },
});

function assemble(spec: AgentSpec, more: Tool[]): Agent {
  const { tools, skills } = spec.equipment;
  return new Agent({
    model: spec.model,
    messages: spec.messages,
    systemPrompt: `${spec.systemPrompt}\n\n${surroundings(spec)}`,
    sandbox: spec.toolbox.sandbox,
    tools: [...tools, ...more],
    plugins: skills.length > 0 ? [new AgentSkills({ skills })] : [],
    conversationManager: new SummarizingConversationManager({ proactiveCompression: true }),
    retryStrategy: new Retry(spec.onNotice),
    // There is one shell, and a model that writes a file and runs it means them in that order.
    toolExecutor: "sequential",
    printer: false,
  });
}

export function makeAgent(spec: AgentSpec): Agent {
  return assemble(spec, [subAgentTool(spec)]);
}

/** One turn. With no `text`, it goes on from the agent's last message. */
export async function converse(
  agent: Agent,
  text: string | undefined,
  signal?: AbortSignal,
): Promise<AgentResult> {
  const result = await agent.invoke(text ?? [], { cancelSignal: signal, limits: { turns: MOST_STEPS } });
  if (result.stopReason === "limitTurns") {
    throw new Error(
      `the model had not finished after ${MOST_STEPS} steps; send another message to let it go on`,
    );
  }
  return result;
}

export function textOfMessage(message: Message): string {
  return message.content.flatMap((block) => (block.type === "textBlock" ? block.text : [])).join("\n");
}
