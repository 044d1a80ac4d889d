// A hosted agent runs from a copy of the mcp.json that it was given, so that a later edit starts nothing.
// The copy lies elsewhere, so whatever depends on the original's folder is written out in it.

import { lstatSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, normalize, relative } from "node:path";
import { inFolder, isWithin, realPath } from "../base/files.js";
import { type Fields, isRecord } from "../base/json.js";
import { keyFor, parseMcpConfig, withServers } from "../base/mcp-config.js";
import { type Policy, writableBinds } from "../jail/policy.js";
import type { AgentFolder } from "./agent-folder.js";
import { RequestError } from "./request-error.js";

/** More than this, nobody would read before agreeing. */
const MOST_SHOWN = 64 * 1024;

const PROJECT_VARIABLE =
  /\$\{(workspaceFolder(?:Basename)?|workspaceRoot|CLAUDE_PROJECT_DIR)(?::-[^}"]*)?\}/g;
const CLIENT_FOLDER = /\/\.(vscode|cursor|gemini|github|copilot|windsurf|claude|roo|kiro\/settings)$/;

function withProject(text: string, folder: string | undefined): string {
  return text.replace(PROJECT_VARIABLE, (variable, name) => {
    const project = folder?.replace(CLIENT_FOLDER, "");
    // Settings for all projects are in the home folder, or in one of its hidden folders.
    if (!project || /^$|^\.[^.]/.test(relative(realPath(homedir()), project)))
      throw new RequestError(
        400,
        `the MCP config is no project's, so ${variable} has no value; write the path`,
      );
    return JSON.stringify(name.endsWith("Basename") ? basename(project) : project).slice(1, -1);
  });
}

/** Looks at nothing outside the folder: a link on the way counts as found, wherever it leads. */
function isFoundIn(folder: string, path: string): boolean {
  const [name = "", ...rest] = path.split("/");
  try {
    const isLink = inFolder(folder, (opened) => lstatSync(join(opened, name))).isSymbolicLink();
    return isLink || rest.length === 0 || isFoundIn(join(folder, name), rest.join("/"));
  } catch {
    return false;
  }
}

/** What has a wrong type is left for the core to report. */
function withAbsolutePaths(
  entry: Fields,
  folder: string,
  startsThere: boolean,
  isFound: typeof isFoundIn,
): Fields {
  const changed = { ...entry };
  const change = (name: string, isPath: (word: string) => boolean) => {
    const one = (word: unknown) =>
      typeof word === "string" && /^[^/~$]/.test(word) && isPath(word) ? join(folder, word) : word;
    const key = keyFor(entry, name);
    const value = entry[key];
    if (Array.isArray(value)) changed[key] = value.map(one);
    else if (isRecord(value))
      changed[key] = Object.fromEntries(Object.entries(value).map(([each, word]) => [each, one(word)]));
    else changed[key] = one(value);
  };
  change("cwd", () => true);
  change("data", () => true);
  const cwdKey = keyFor(entry, "cwd");
  if (entry[cwdKey] || !entry[keyFor(entry, "command")]) return changed;
  if (startsThere) return { ...changed, [cwdKey]: folder };
  const isDotted = (word: string) => /^\.\.?\//.test(word);
  // Other arguments may as well be a package's name or a version, which only the folder's content can tell.
  const mayBePath = (word: string) => /[./]/.test(word) && normalize(word) === word;
  change("command", (word) => word.includes("/"));
  change("args", (word) => isDotted(word) || (mayBePath(word) && isFound(folder, word)));
  change("env", isDotted);
  return changed;
}

function copyOf(
  text: string,
  name: string,
  folder: string | undefined,
  startsThere: boolean,
  isFound = isFoundIn,
): string {
  const config = parseMcpConfig(text, name);
  const servers = Object.entries(config.servers).map(([server, entry]) => [
    server,
    folder ? withAbsolutePaths(entry, folder, startsThere, isFound) : entry,
  ]);
  return withProject(JSON.stringify(withServers(config, Object.fromEntries(servers)), null, 2), folder);
}

/** As for any brokered server, a program starts in the file's folder unless the agent's commands can write that. */
export function operatorsMcpConfig(text: string, file: string, agent: AgentFolder, policy: Policy): string {
  const folder = dirname(realPath(file));
  const isWritable = [agent.workspace, ...writableBinds(policy)].some((each) => isWithin(folder, each));
  return copyOf(text, file, folder, !isWritable);
}

/**
 * A caller may have filled the file's folder itself, and npx or python -m would load code from there. So a program
 * gets only the paths that its entry spells out, which the person who approves it sees.
 */
export function callersMcpConfig(text: string, file?: string): string {
  const [name, folder] = [file ?? "mcp_config", file && dirname(realPath(file))];
  // The longest copy that there could be is measured, so that a refusal does not tell which files exist.
  if (copyOf(text, name, folder, false, () => true).length > MOST_SHOWN)
    throw new RequestError(400, `the MCP config is larger than ${MOST_SHOWN / 1024} KiB`);
  return copyOf(text, name, folder, false);
}
