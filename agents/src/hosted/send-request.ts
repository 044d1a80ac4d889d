// The arguments of send_message, and the files and servers of the host that they name.

import { basename, join } from "node:path";
import { z } from "zod";
import { readText, realPath } from "../base/files.js";
import { pathInVariable } from "../base/locations.js";
import { decodeText, MIB } from "../base/text.js";
import { MODEL_FIELDS } from "../model/choice.js";
import type { Access } from "./access.js";
import type { AgentFolder } from "./agent-folder.js";
import { callersMcpConfig, operatorsMcpConfig } from "./mcp-paths.js";
import { AgentId } from "./registry.js";
import { RequestError } from "./request-error.js";

const path = z.string().min(1).max(4096);

export const SendRequest = z
  .strictObject({
    agent_id: AgentId.describe("A new id makes a new agent"),
    message: z.string().max(MIB).regex(/\S/, "must not be empty"),
    description: z.string().max(2000).describe("What the agent is for; it can be changed later"),
    system_prompt: z.string().max(MIB).describe("Ignored once the agent has a history"),
    system_prompt_file: path.describe("A file of the host; it wins over system_prompt"),
    tools: z
      .array(path.regex(/\.py$/, "must be a .py file"))
      .max(64)
      // They are kept under their names in one folder, whose hidden files are not read.
      .refine(
        (files) => new Set(files.map((file) => basename(file))).size === new Set(files).size,
        "two files have the same name; rename one",
      )
      .refine(
        (files) => !files.some((file) => basename(file).startsWith(".")),
        "a file's name must not start with a dot",
      )
      .describe("Python tool files of the host"),
    data_dir: path.describe("A folder of the host for a new agent, which works in its subfolder workspace"),
    mcp_config: z.record(z.string(), z.unknown()).describe('{"mcpServers": {...}}; a person must approve it'),
    mcp_config_file: path.describe("An mcp.json of the host; it wins over mcp_config"),
    ...MODEL_FIELDS,
  })
  .partial()
  .required({ agent_id: true, message: true });
export type SendRequest = z.infer<typeof SendRequest>;

/** The host's files and programs that a request names, once they are all allowed. */
interface Granted {
  systemPrompt?: string;
  tools: [name: string, content: Uint8Array][];
  mcpConfig?: string;
}

/** Reads what the request names, and rejects unless all of it is allowed. */
export async function gather(request: SendRequest, folder: AgentFolder, access: Access): Promise<Granted> {
  const readAsText = async (file: string, purpose: string) =>
    decodeText(await access.readFile(file, purpose), file);
  const { system_prompt_file: promptFile, mcp_config_file: configFile } = request;
  const granted: Granted = { systemPrompt: request.system_prompt, tools: [] };
  if (promptFile) {
    granted.systemPrompt = (await readAsText(promptFile, "its system prompt")).trim();
    if (!granted.systemPrompt) throw new RequestError(400, `${promptFile} is empty`);
  }
  for (const file of request.tools ?? [])
    granted.tools.push([basename(file), await access.readFile(file, "a tool")]);

  if (configFile && realPath(configFile) === pathInVariable("CONTAINERIZED_AGENTS_MCP_CONFIG")) {
    const text = readText(realPath(configFile)) ?? "";
    return { ...granted, mcpConfig: operatorsMcpConfig(text, configFile, folder, access.policy) };
  }
  const given = configFile
    ? await readAsText(configFile, "its MCP config")
    : JSON.stringify(request.mcp_config);
  const saved = given === undefined ? folder.mcpConfig() : undefined;
  const text = given ?? (saved && !folder.consentTo(saved).isGiven ? saved : undefined);
  if (text === undefined) return granted;
  granted.mcpConfig = callersMcpConfig(
    text,
    configFile ?? (saved ? join(folder.own, "mcp.json") : undefined),
  );
  await access.allowMcpConfig(granted.mcpConfig);
  return granted;
}
