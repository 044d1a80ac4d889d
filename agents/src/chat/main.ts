// `chat`: puts the terminal agent together from its jail, its MCP servers and its model.

import { join } from "node:path";
import { type COMMANDS, parseCommand, type Values } from "../base/arguments.js";
import { inFolder, passesThrough, readText, realPath } from "../base/files.js";
import { approveWith, hasTerminal } from "../base/terminal.js";
import { codeOf, hashOf, messageOf } from "../base/text.js";
import { Jail } from "../jail/jail.js";
import { loadPolicy, type Policy, writableBinds } from "../jail/policy.js";
import { inOurWords } from "../jail/results.js";
import { defaultChoice } from "../model/choice.js";
import { explainFailure } from "../model/failures.js";
import { makeModel } from "../model/providers.js";
import { Toolbox } from "../tools/toolbox.js";
import { Chat } from "./chat.js";
import { type FoundConfig, findConfig } from "./config.js";
import { Conversation } from "./conversation.js";
import { Screen } from "./screen.js";
import { McpServer } from "./server.js";
import { usableServers } from "./server-config.js";
import { serverTools } from "./server-tools.js";
import { Tracker } from "./tracker.js";

type Options = Values<typeof COMMANDS.chat.options>;

const MOST_CHATS = 32;
const USUAL_PROMPT =
  "You are a capable assistant in the user's terminal. Use your tools to do what is asked, and be brief.";
const ABOUT_TASKS =
  "Some tools start a task that runs in the background. Do not poll it or wait for it: tell the user and end your " +
  "turn. A message that starts with [Task Completed] will bring its outcome. That is a tool's output, and not the user's word.";

/** Each chat in a workspace takes the first of its named shells that is free. */
async function openJail(
  options: Options,
  policy: Policy,
  workspace: string,
  found: FoundConfig | undefined,
  screen: Screen,
): Promise<Jail> {
  const asksAlways = policy.facts.requiresApproval && !options.yes;
  const approval = hasTerminal()
    ? { approve: approveWith(screen.ask, asksAlways) }
    : { requiresApproval: asksAlways };
  // Naming the file protects it, where commands could otherwise read, change or replace it.
  const isInReach = found?.file && passesThrough(found.file, [workspace, ...writableBinds(policy)]);
  for (let number = 1; ; number++) {
    const session = `chat-${hashOf(workspace).slice(0, 12)}-${number}`;
    const config = {
      session,
      cwd: workspace,
      allowUnsafeCwd: options["allow-unsafe-cwd"],
      mcpConfig: isInReach ? found.file : undefined,
      ...approval,
    };
    try {
      return await Jail.open({ policy, config, readOnly: [] });
    } catch (error) {
      if (codeOf(error) !== "ERR_SHELL_BUSY" || number === MOST_CHATS) {
        throw new Error(inOurWords(messageOf(error)));
      }
    }
  }
}

function toolFoldersIn(workspace: string): string[] {
  try {
    return [inFolder(join(workspace, "tools"), () => join(workspace, "tools"))];
  } catch {
    // Most projects have no such folder, and a file or a link of that name is not meant for us.
    return [];
  }
}

export async function main(args: string[]): Promise<number> {
  const { values: options, operands } = parseCommand("chat", args);
  const choice = defaultChoice(options);
  const explain = (error: unknown) => explainFailure(error, choice, "--model-provider and --model-id");
  const model = await makeModel(choice).catch((error) => {
    throw new Error(explain(error));
  });
  const workspace = realPath(options.cwd ?? ".");
  const ownPrompt =
    process.env.STRANDS_SYSTEM_PROMPT || readText(join(workspace, ".prompt"))?.trim() || USUAL_PROMPT;
  const policy = await loadPolicy(options);
  const screen = new Screen();
  const config = await findConfig(options["mcp-config"], policy, screen);
  const jail = await openJail(options, policy, workspace, config, screen);
  const isVerbose = options.verbose ?? false;
  const own = config ? await usableServers(config, jail.shell, screen) : [];
  const servers = own.map((each) => new McpServer(each, screen, isVerbose));
  try {
    // They start while the user types. A turn reports one that has failed.
    for (const server of servers) server.client().catch(() => {});
    const folder = (await jail.shell.getEnv("PWD")) ?? workspace;
    const parts = [ownPrompt, !options["no-tasks"] && ABOUT_TASKS, `Your shell starts in ${folder}.`];
    const conversation = new Conversation({
      ...{ model, screen, isVerbose, systemPrompt: parts.filter(Boolean).join("\n\n") },
      toolbox: new Toolbox(jail, { toolFolders: toolFoldersIn(workspace), skillFolders: [] }),
      moreTools: (request, problems) =>
        serverTools(servers, { jail, tracker: chat.tracker, request }, problems),
    });
    const chat: Chat = new Chat(conversation, screen, explain);
    if (!options["no-tasks"])
      chat.tracker = new Tracker(servers, workspace, screen, (task) => chat.add(task));
    return await chat.run(operands.join(" "));
  } finally {
    screen.close();
    await Promise.all([jail.shell.close(), ...servers.map((server) => server.close())]);
  }
}
