// The operator's policy, and what shell-execute says that it comes to.

import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { ShellConfig } from "shell-execute";
import type { JAIL_OPTIONS, Values } from "../base/arguments.js";
import { PYTHON_FOLDER, usersPolicyFile } from "../base/locations.js";
import { coreProgram, runProgram } from "../base/programs.js";

/** The part of `policy show --json` that is used here. */
interface PolicyFacts {
  requiresApproval: boolean;
  auditLog?: string;
  mcpServers: { name: string }[];
  paths: { source?: string; writable: boolean; purpose: string; copy?: boolean }[];
  limits: { timeoutMs: number };
}

export interface Policy {
  /** What every shell is made with. */
  config: ShellConfig & { policy: string };
  facts: PolicyFacts;
}

/** The host's folders, beside the workspace, that commands write to directly. */
export function writableBinds({ facts }: Policy): string[] {
  return facts.paths.flatMap(({ purpose, writable, copy, source }) =>
    purpose === "bind" && writable && !copy && source ? source : [],
  );
}

/** None of them depends on the workspace, so that is any small folder. */
export async function policyFacts(policy: string, mcpConfig?: string): Promise<PolicyFacts> {
  const words = [
    "policy",
    "show",
    "--json",
    "--policy",
    policy,
    "--cwd",
    PYTHON_FOLDER,
    "--allow-unsafe-cwd",
  ];
  if (mcpConfig) words.push("--mcp-config", mcpConfig);
  return JSON.parse((await runProgram(coreProgram(), words, process.env)).stdout);
}

/** Rejects if the policy is wrong, so that the operator hears of it at the start. */
export async function loadPolicy(values: Values<typeof JAIL_OPTIONS>): Promise<Policy> {
  const usual = existsSync(usersPolicyFile()) ? usersPolicyFile() : "dev";
  const policy = values.policy ?? (process.env.SHELL_EXECUTE_POLICY || usual);
  const facts = await policyFacts(policy);
  // The Node API keeps no log unless it is given one, and the console reads that of the command line.
  const auditLog = values["audit-log"] ?? facts.auditLog;
  if (!auditLog)
    throw new Error("there is no home folder to keep the audit log in; set HOME, or add --audit-log FILE");
  const config = {
    policy,
    auditLog: resolve(auditLog),
    additionalCommands: values.allow,
    allowedUrls: values["allow-url"],
    allowedTcp: values["allow-tcp"],
    sshAgent: values["ssh-agent"],
  };
  return { config, facts };
}
