// The servers of the terminal agent's mcp.json. The core reads and checks each entry as it does for a brokered
// server. This process starts them, since the core's broker passes on no task, question, log or progress.

import type { ResolvedMcpServer, Shell } from "shell-execute";
import type { Fields } from "../base/json.js";
import { keyFor, withServers } from "../base/mcp-config.js";
import { messageOf } from "../base/text.js";
import type { FoundConfig } from "./config.js";
import type { Screen } from "./screen.js";

export type ServerConfig = ResolvedMcpServer & { name: string; prefix: string; isSse: boolean };

/** As the broker's fnmatch does: with `*`, `?` and `[...]`. */
function matchesAny(globs: string[], name: string, flags = "s"): boolean {
  const wildcards: Record<string, string> = { "*": ".*", "?": "." };
  const translate = (part: string) =>
    wildcards[part] ?? (part.length === 1 ? `\\${part}` : part.replace("[!", "[^"));
  return globs.some(
    (glob) =>
      glob === name || RegExp(`^${glob.replace(/\[[!^]?[^\]\\]+\]|\W/g, translate)}$`, flags).test(name),
  );
}

export function isOffered({ onlyTools = ["*"], hiddenTools }: ServerConfig, tool: string): boolean {
  return matchesAny(onlyTools, tool) && !matchesAny(hiddenTools, tool, "si");
}

/** Undefined if it is disabled. */
async function readEntry(
  name: string,
  fields: Fields,
  config: FoundConfig,
  shell: Shell,
): Promise<ServerConfig | undefined> {
  // The core knows neither SSE nor prefixes.
  const typeKey = keyFor(fields, "type", "transport", "transportType");
  const { [typeKey]: type, [keyFor(fields, "prefix")]: given, ...others } = fields;
  const prefix = given ?? name;
  if (typeof prefix !== "string") throw new Error("its prefix must be text");
  const text = JSON.stringify(withServers(config, { [name]: others }));
  const server = await shell.resolveMcpServer(name, text, config.path);
  if (!server) return undefined;
  const isSse = type ? `${type}`.toLowerCase() === "sse" : "url" in server && server.url.includes("/sse");
  return { ...server, name, prefix, isSse };
}

/** One that cannot be used is reported, and costs only its own tools. */
export async function usableServers(
  config: FoundConfig,
  shell: Shell,
  screen: Screen,
): Promise<ServerConfig[]> {
  const usable: ServerConfig[] = [];
  for (const [name, fields] of Object.entries(config.servers)) {
    try {
      const server = await readEntry(name, fields, config, shell);
      for (const warning of server?.warnings ?? []) screen.note(`[the MCP server ${name}: ${warning}]`);
      if (server) usable.push(server);
    } catch (error) {
      // The core has read the entry on one line, so its line number is not the file's.
      const why = messageOf(error).replace(`${config.path}:1: `, "");
      screen.note(`[the MCP server ${name} is not used: ${why}]`);
    }
  }
  return usable;
}
