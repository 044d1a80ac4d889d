// Decides who starts the servers of the terminal agent's mcp.json, and which of them may start.
// This process does if it can, since the core's broker passes on no task, question, log or progress.

import { passesThrough } from "../base/files.js";
import { messageOf } from "../base/text.js";
import { hasRulesAbout, type Policy, writableBinds } from "../jail/policy.js";
import type { FoundConfig } from "./config.js";
import { checkLaunch } from "./launch-check.js";
import type { Screen } from "./screen.js";
import { readEntry, type ServerConfig } from "./server-config.js";

export interface ConfigUse {
  /** The file, if the core must start its servers, because only then do the policy's rules hold for them. */
  brokeredConfig?: string;
  /** The file, if commands could otherwise read, change or replace it. */
  protectedConfig?: string;
}

export function useOf(
  { file, servers }: FoundConfig,
  policy: Policy,
  workspace: string,
  screen: Screen,
): ConfigUse {
  if (!hasRulesAbout(Object.keys(servers), policy))
    return file && passesThrough(file, [workspace, ...writableBinds(policy)])
      ? { protectedConfig: file }
      : {};
  const cause = "the policy has rules about tools";
  if (!file)
    throw new Error(`${cause}, which need the servers in a file; use --mcp-config in place of MCP_SERVERS`);
  screen.note(`[${cause}, so the servers of ${file} are brokered, and their tasks are not tracked]`);
  return { brokeredConfig: file };
}

/** One that cannot be used is reported, and costs only its own tools. The workspace must exist. */
export async function usableServers(
  { servers, folder }: FoundConfig,
  policy: Policy,
  workspace: string,
  screen: Screen,
): Promise<ServerConfig[]> {
  const checked = Object.entries(servers).map(async ([name, fields]) => {
    try {
      const server = readEntry(name, fields, folder, [workspace, ...writableBinds(policy)]);
      if (server && "command" in server.target) await checkLaunch(server.target, policy, workspace);
      return server ?? [];
    } catch (error) {
      screen.note(`[the MCP server ${name} is not used: ${messageOf(error)}]`);
      return [];
    }
  });
  return (await Promise.all(checked)).flat();
}
