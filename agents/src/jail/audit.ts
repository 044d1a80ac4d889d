// Audits what happens outside the jail. The Node API logs only what a shell does, so each such event is a command
// that does nothing, with the event as its comment. It happens only if that entry could be written.

import { Shell } from "shell-execute";
import { parseMcpConfig } from "../base/mcp-config.js";
import { escapeForDisplay, hashOf } from "../base/text.js";
import type { Jail } from "./jail.js";
import type { Policy } from "./policy.js";
import { describeResult, textOrThrow } from "./results.js";

function commandFor(event: string): string {
  return `: # ${escapeForDisplay(event.toWellFormed()).replaceAll("\n", "\\n")}`;
}

/** Names the servers and leaves out their settings, which may be secret. The hash tells two configs apart. */
export function summaryOfMcpConfig(text: string): string {
  const names = Object.keys(parseMcpConfig(text, "the MCP config").servers);
  return `${JSON.stringify(names)} (config ${hashOf(text).slice(0, 12)})`;
}

/** The entry's `approval` is the person's answer: "once" or "declined". */
export async function auditAnswer(policy: Policy, question: string, isYes: boolean): Promise<void> {
  const shell = await Shell.create({ ...policy.config, approve: () => isYes });
  try {
    const result = await shell.run(commandFor(`${isYes ? "allowed" : "not allowed"}: ${question}`));
    if (isYes && result.status !== 0)
      throw new Error(`the answer cannot be audited: ${describeResult(result)}`);
  } finally {
    await shell.close();
  }
}

/** Rejects unless the call may be made. It needs approval whenever a command would. */
export async function auditToolCall(
  jail: Jail,
  server: string,
  tool: string,
  signal: AbortSignal,
): Promise<void> {
  textOrThrow(await jail.run(commandFor(`call the tool ${JSON.stringify(`${server}.${tool}`)}`), { signal }));
}
