// Asks the person at the terminal about an mcp.json that a stranger, a snapshot or a command may have written.

import { normalMcpConfig } from "../base/mcp-config.js";
import { type AskLine, hasTerminal, isYes } from "../base/terminal.js";
import { auditAnswer, summaryOfMcpConfig } from "./audit.js";
import type { Policy } from "./policy.js";

export async function askForServers(
  file: string,
  text: string,
  policy: Policy,
  ask: AskLine,
): Promise<boolean> {
  if (!hasTerminal()) return false;
  const shown = normalMcpConfig(text, file);
  const question = `${file} names MCP servers, which would run OUTSIDE the jail with your rights and variables:\n${shown}`;
  const agrees = isYes(await ask(question, "Use them, now and while the file is unchanged? [y/N] "));
  await auditAnswer(
    policy,
    `use the MCP servers of ${JSON.stringify(file)}: ${summaryOfMcpConfig(shown)}`,
    agrees,
  );
  return agrees;
}
