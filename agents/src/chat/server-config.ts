// Reads one server's entry in the terminal agent's mcp.json, into exactly what is started.

import { existsSync } from "node:fs";
import { isAbsolute, join, resolve } from "node:path";
import { z } from "zod";
import { isWithin, makeFolder, realPath } from "../base/files.js";
import { describeIssues, type Fields } from "../base/json.js";
import { stateFolder } from "../base/locations.js";
import { inLowerCase } from "../base/mcp-config.js";
import { isProgram, SYSTEM_ENV } from "../base/programs.js";

const names = z.array(z.string().trim().toLowerCase());
const table = z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]).transform(String));

/** The keys are in lower case. */
const Entry = z.object({
  command: z.string().optional(),
  args: z.array(z.union([z.string(), z.number()]).transform(String)).default([]),
  env: table.default({}),
  cwd: z.string().optional(),
  data: z.array(z.string()).default([]),
  url: z.string().optional(),
  headers: table.default({}),
  type: z.string().optional(),
  disabled: z.boolean().default(false),
  enabled: z.boolean().default(true),
  disabledtools: names.default([]),
  prefix: z.string().optional(),
});

type Entry = z.infer<typeof Entry>;

/** Its paths are absolute. */
export interface Program {
  command: string;
  args: string[];
  env: Record<string, string>;
  cwd: string;
  /** Paths that commands can write, and that it runs nothing from. */
  data: string[];
}

export interface ServerConfig {
  name: string;
  prefix: string;
  /** In lower case. */
  disabledTools: string[];
  target: Program | { url: string; headers: Record<string, string>; isSse: boolean };
}

/** So that a server which is itself shell-execute uses the same state as this process and the console. */
const INHERITED = ["XDG_STATE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"];

function expand(text: string): string {
  return text.replace(/\$\{(?:env:)?(\w+)(?::-([^}]*))?\}/g, (_, name, otherwise) => {
    const value = otherwise === undefined ? process.env[name] : process.env[name] || otherwise;
    if (value === undefined) throw new Error(`the variable ${name} is not set`);
    return value;
  });
}

function expandAll(values: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(values).map(([key, value]) => [key, expand(value)]));
}

/**
 * `folder` is the config's. Unless the entry says so, the program neither starts in one of the `writable` folders
 * nor has one on its PATH, since npx or python -m would load what a jailed command has put there.
 */
function programOf(entry: Entry, name: string, folder: string, writable: string[]): Program {
  const isSafe = (path: string) =>
    isAbsolute(path) && !writable.some((each) => isWithin(path, each) || isWithin(realPath(path), each));
  const meantCwd = resolve(folder, expand(entry.cwd ?? ""));
  const cwd = entry.cwd !== undefined || isSafe(folder) ? meantCwd : join(stateFolder(), "servers");
  if (cwd !== meantCwd) makeFolder(cwd);
  // A program that is kept out of the config's folder still gets the files that it was meant to have there.
  const located = (word: string) =>
    cwd !== meantCwd && /^(?!\/).*[./]/.test(word) && existsSync(join(folder, word))
      ? join(folder, word)
      : word;

  const inherited = INHERITED.flatMap((each) => (process.env[each] ? [[each, process.env[each]]] : []));
  const env: Record<string, string> = { ...Object.fromEntries(inherited), ...expandAll(entry.env) };
  env.PATH = (env.PATH ?? process.env.PATH)?.split(":").filter(isSafe).join(":") || SYSTEM_ENV.PATH;
  const command = name.includes("/")
    ? resolve(meantCwd, name)
    : env.PATH.split(":")
        .map((each) => join(each, name))
        .find(isProgram);
  if (!command)
    throw new Error(`its command ${name} is not on PATH, leaving out the folders that commands can write`);
  const data = entry.data.map((path) => resolve(folder, expand(path)));
  return { command, args: entry.args.map(expand).map(located), env, cwd, data };
}

/** Undefined if it is disabled. Throws if it cannot be used. */
export function readEntry(
  name: string,
  fields: Fields,
  folder: string,
  writable: string[],
): ServerConfig | undefined {
  const given = inLowerCase(fields);
  const parsed = Entry.safeParse(given);
  if (!parsed.success) throw new Error(describeIssues(parsed.error));
  const { command, url = "", headers, type, disabled, enabled, prefix = name, disabledtools } = parsed.data;
  if (disabled || !enabled) return undefined;
  const limit = Object.keys(given).find(
    (key) => !(key in Entry.shape) && /tool|deny|only|sandbox|disab/.test(key),
  );
  if (limit) throw new Error(`its key "${limit}" may be a limit, and is not supported; use disabledTools`);
  if (!command === !url) throw new Error("it must have either a command or a url");
  const isSse = type === undefined ? expand(url).includes("/sse") : type.toLowerCase() === "sse";
  const target = command
    ? programOf(parsed.data, expand(command), folder, writable)
    : { url: expand(url), headers: expandAll(headers), isSse };
  return { name, prefix, disabledTools: disabledtools, target };
}
