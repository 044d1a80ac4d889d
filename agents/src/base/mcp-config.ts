// Reads an mcp.json as people write it: with comments, trailing commas and keys in any letter case.

import { type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import { type Fields, isRecord } from "./json.js";

const MOST_SERVERS = 64;

/** How `fields` spells the first of `names` that it has: clients differ in letter case, `_` and `-`. */
export function keyFor(fields: Fields, ...names: [string, ...string[]]): string {
  const plain = (key: string) => key.toLowerCase().replace(/[_ -]/g, "");
  const keys = Object.keys(fields);
  const found = names.flatMap((name) =>
    name in fields ? name : keys.filter((key) => plain(key) === plain(name)),
  );
  return found[0] ?? names[0];
}

export interface McpConfig {
  /** The whole file. One that was a bare table of servers is put under `mcpServers`. */
  document: Fields;
  servers: Record<string, Fields>;
}

export function parseMcpConfig(text: string, name: string): McpConfig {
  const errors: ParseError[] = [];
  let document: unknown;
  try {
    document = parse(text, errors, { allowTrailingComma: true });
  } catch {
    throw new Error(`${name} nests too deeply`);
  }
  if (errors[0]) {
    const line = text.slice(0, errors[0].offset).split("\n").length;
    throw new Error(`${name}:${line} is not JSON (${printParseErrorCode(errors[0].error)})`);
  }
  const wrongShape = new Error(`${name} must have the form {"mcpServers": {"NAME": {"command": ...}}}`);
  if (!isRecord(document)) throw wrongShape;
  const servers = document[keyFor(document, "mcpServers", "servers")] ?? document;
  if (!isRecord(servers) || !Object.values(servers).every(isRecord)) throw wrongShape;
  if (Object.keys(servers).length > MOST_SERVERS)
    throw new Error(`${name} has more than ${MOST_SERVERS} servers`);
  return {
    document: servers === document ? { mcpServers: servers } : document,
    servers: servers as McpConfig["servers"],
  };
}

/** The whole file, with other servers in it. */
export function withServers({ document }: McpConfig, servers: McpConfig["servers"]): Fields {
  return { ...document, [keyFor(document, "mcpServers", "servers")]: servers };
}

/** An mcp.json in the form in which it is shown to a person and kept. */
export function normalMcpConfig(text: string, name: string): string {
  return JSON.stringify(parseMcpConfig(text, name).document, null, 2);
}
