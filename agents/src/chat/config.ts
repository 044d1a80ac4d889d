// Finds the terminal agent's mcp.json, and reads its entries.

import { homedir } from "node:os";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { z } from "zod";
import { Consent } from "../base/consents.js";
import { isWithin, makeFolder, readText, realPath } from "../base/files.js";
import { describeIssues, type Fields } from "../base/json.js";
import { stateFolder } from "../base/locations.js";
import { inLowerCase, parseMcpConfig } from "../base/mcp-config.js";
import { SYSTEM_ENV } from "../base/programs.js";
import { isYes } from "../base/terminal.js";
import { type Policy, writableBinds } from "../jail/policy.js";
import type { Screen } from "./screen.js";

const names = z.array(z.string().trim().toLowerCase());
const table = z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]).transform(String));

/** The keys are in lower case. */
const Entry = z.object({
  command: z.string().optional(),
  args: z.array(z.union([z.string(), z.number()]).transform(String)).default([]),
  env: table.default({}),
  cwd: z.string().optional(),
  url: z.string().optional(),
  headers: table.default({}),
  type: z.string().optional(),
  disabled: z.boolean().default(false),
  enabled: z.boolean().default(true),
  disabledtools: names.default([]),
  prefix: z.string().optional(),
});

export type ServerConfig = z.infer<typeof Entry> & { name: string; cwd: string };

export interface FoundConfig {
  servers: ServerConfig[];
  /** Set if commands could otherwise read or change the file. */
  fileInWorkspace?: string;
}

function expand(text: string): string {
  return text.replace(/\$\{(?:env:)?(\w+)(?::-([^}]*))?\}/g, (_, name, otherwise) => {
    const value = otherwise === undefined ? process.env[name] : process.env[name] || otherwise;
    if (value === undefined) throw new Error(`the variable ${name} is not set`);
    return value;
  });
}

/**
 * Where a server starts and finds its program, unless its entry says so. Neither may be one of the `writable`
 * folders, from which npx or python -m would load what a jailed command has put there.
 */
function safeStart(folder: string, writable: string[]): { cwd: string; PATH: string } {
  const isSafe = (path: string) =>
    isAbsolute(path) && !writable.some((each) => isWithin(path, each) || isWithin(realPath(path), each));
  const cwd = isSafe(folder) ? folder : join(stateFolder(), "servers");
  if (cwd !== folder) makeFolder(cwd);
  return { cwd, PATH: process.env.PATH?.split(":").filter(isSafe).join(":") || SYSTEM_ENV.PATH };
}

function readEntry(
  name: string,
  fields: Fields,
  folder: string,
  writable: string[],
): ServerConfig | undefined {
  const given = inLowerCase(fields);
  const parsed = Entry.safeParse(given);
  if (!parsed.success) throw new Error(describeIssues(parsed.error));
  const { command, args, env, cwd, url, headers, disabled, enabled } = parsed.data;
  if (disabled || !enabled) return undefined;
  const limit = Object.keys(given).find(
    (key) => !(key in Entry.shape) && /tool|deny|only|sandbox|disab/.test(key),
  );
  if (limit) throw new Error(`its key "${limit}" may be a limit, and is not supported; use disabledTools`);
  if (!command === !url) throw new Error("it must have either a command or a url");
  const expandAll = (values: Record<string, string>) =>
    Object.fromEntries(Object.entries(values).map(([key, value]) => [key, expand(value)]));
  const start = safeStart(folder, writable);
  return {
    ...{ ...parsed.data, name, args: args.map(expand), headers: expandAll(headers) },
    env: { PATH: start.PATH, ...expandAll(env) },
    command: command && expand(command),
    url: url && expand(url),
    cwd: cwd === undefined ? start.cwd : resolve(folder, expand(cwd)),
  };
}

function readServers(
  text: string,
  source: string,
  folder: string,
  writable: string[],
  screen: Screen,
): ServerConfig[] {
  return Object.entries(parseMcpConfig(text, source).servers).flatMap(([name, fields]) => {
    try {
      return readEntry(name, fields, folder, writable) ?? [];
    } catch (error) {
      screen.note(`[the MCP server ${name} is not used: ${(error as Error).message}]`);
      return [];
    }
  });
}

/** A project's file may be a stranger's, and its servers run outside the jail. The yes holds for this content. */
async function hasConsent(file: string, text: string, screen: Screen): Promise<boolean> {
  const consent = new Consent("mcp-config", file, text);
  if (consent.isGiven) return true;
  const shown = JSON.stringify(parseMcpConfig(text, file).document, null, 2);
  const question = `${file} names MCP servers, which would run OUTSIDE the jail with your rights:\n${shown}`;
  if (!isYes(await screen.ask(question, "Use them, now and while the file is unchanged? [y/N] "))) {
    screen.note(
      `[${file} is not used without your consent; agree at a terminal, or name it with --mcp-config]`,
    );
    return false;
  }
  consent.give();
  return true;
}

/** The first that is found. They are never merged. */
export async function findConfig(
  option: string | undefined,
  workspace: string,
  policy: Policy,
  screen: Screen,
): Promise<FoundConfig> {
  const writable = [workspace, ...writableBinds(policy)];
  const named = option ?? (process.env.STRANDS_MCP_CONFIG || undefined);
  const inline = process.env.MCP_SERVERS;
  if (named === undefined && inline)
    return { servers: readServers(inline, "MCP_SERVERS", homedir(), writable, screen) };
  const local = join(process.cwd(), "mcp.json");
  for (const candidate of named ? [named] : ["~/.strands-cli/mcp.json", local, "~/.kiro/settings/mcp.json"]) {
    const file = realPath(candidate);
    const text = readText(file);
    if (text === undefined) continue;
    if (!named && candidate === local && !(await hasConsent(local, text, screen))) return { servers: [] };
    const isInWorkspace = isWithin(file, workspace);
    // The jail protects the file, and takes only this form.
    if (isInWorkspace && parseMcpConfig(text, file).isBare)
      throw new Error(`${file} must have its servers under "mcpServers"`);
    return {
      servers: readServers(text, file, dirname(file), writable, screen),
      fileInWorkspace: isInWorkspace ? file : undefined,
    };
  }
  if (named) throw new Error(`there is no MCP config ${named}`);
  return { servers: [] };
}
