// Puts a person's answers about the host's files and servers in the audit log.

import { Shell } from "shell-execute";
import { parseMcpConfig } from "../base/mcp-config.js";
import { hashOf } from "../base/text.js";
import type { Policy } from "./policy.js";

/** Names the servers and leaves out their settings, which may be secret. The hash tells two configs apart. */
export function summaryOfMcpConfig(text: string): string {
  const names = Object.keys(parseMcpConfig(text, "the MCP config").servers);
  return `${JSON.stringify(names)} (config ${hashOf(text).slice(0, 12)})`;
}

/** Rejects if a yes cannot be audited. The entry's `approval` is "once" or "declined". */
export async function auditAnswer(policy: Policy, question: string, isYes: boolean): Promise<void> {
  const shell = await Shell.create({ ...policy.config, approve: () => isYes });
  try {
    await shell.requireConsent(question.toWellFormed());
  } catch (error) {
    if (isYes) throw error;
  } finally {
    await shell.close();
  }
}
