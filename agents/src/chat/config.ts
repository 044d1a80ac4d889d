// Finds the terminal agent's mcp.json.

import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { Consent } from "../base/consents.js";
import { readText, realPath, withHome } from "../base/files.js";
import { type McpConfig, parseMcpConfig } from "../base/mcp-config.js";
import { askForServers } from "../jail/ask-for-servers.js";
import type { Policy } from "../jail/policy.js";
import type { Screen } from "./screen.js";

export interface FoundConfig extends McpConfig {
  /** Without links. Relative paths start in its folder. */
  path: string;
  /** Absolute, with any links still in it. Unset for the JSON in MCP_SERVERS. */
  file?: string;
}

/** A project's file may be a stranger's, and its servers run outside the jail. The yes holds for this content. */
async function hasConsent(file: string, text: string, policy: Policy, screen: Screen): Promise<boolean> {
  const consent = new Consent("mcp-config", file, text);
  if (!consent.isGiven && (await askForServers(file, text, policy, screen.ask))) consent.give();
  return consent.isGiven;
}

/** The first that is found. They are never merged. */
export async function findConfig(
  option: string | undefined,
  policy: Policy,
  screen: Screen,
): Promise<FoundConfig | undefined> {
  const named = option || process.env.STRANDS_MCP_CONFIG;
  const inline = process.env.MCP_SERVERS;
  if (!named && inline)
    return { ...parseMcpConfig(inline, "MCP_SERVERS"), path: join(homedir(), "MCP_SERVERS") };
  const local = join(process.cwd(), "mcp.json");
  for (const candidate of named ? [named] : ["~/.strands-cli/mcp.json", local, "~/.kiro/settings/mcp.json"]) {
    const file = resolve(withHome(candidate));
    const path = realPath(file);
    const text = readText(path);
    if (text === undefined) continue;
    if (!named && candidate === local && !(await hasConsent(local, text, policy, screen))) {
      screen.note(
        `[${file} is not used without your consent; agree at a terminal, or name it with --mcp-config]`,
      );
      return undefined;
    }
    return { ...parseMcpConfig(text, file), path, file };
  }
  if (named) throw new Error(`there is no MCP config ${named}`);
  return undefined;
}
