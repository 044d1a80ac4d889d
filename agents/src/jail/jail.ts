// One agent's named shell, in which all of its tools run.

import { randomBytes } from "node:crypto";
import {
  type AuditEntry,
  Shell,
  type ShellConfig,
  type ShellResult,
  type ShellRunOptions,
} from "shell-execute";
import { inFolder, unlessMissing } from "../base/files.js";
import { PYTHON_FOLDER } from "../base/locations.js";
import { quote } from "../base/text.js";
import { githubCredentials } from "./github.js";
import { type Policy, policyFacts } from "./policy.js";

/** Takes one request for a brokered MCP server on its standard input. */
export const TOOL_CLIENT = "/run/shell-execute/tool-client";

const MOST_JOB_OUTPUT = 65_536;

export interface JailSpec {
  policy: Policy;
  /** What is particular to this shell: at least its `session` and `cwd`. */
  config: ShellConfig & { session: string; cwd: string };
  /** Real paths of folders that commands may read, at the same paths. Missing ones are left out. */
  readOnly: string[];
  /** An mcp.json whose servers are brokered, beside those of the policy. */
  brokeredConfig?: string;
}

export class Jail {
  /** Hears of each command and file call that has ended. */
  onEntry: ((entry: AuditEntry) => void) | undefined;
  private jobOutput = "";

  private constructor(
    readonly shell: Shell,
    readonly workspace: string,
    readonly servers: string[],
    readonly timeoutSeconds: number,
  ) {}

  static async open({ policy, config, readOnly, brokeredConfig }: JailSpec): Promise<Jail> {
    const facts = brokeredConfig ? await policyFacts(policy.config.policy, brokeredConfig) : policy.facts;
    const servers = facts.mcpServers.map(({ name }) => name);
    const credentials = githubCredentials();
    const shown = [PYTHON_FOLDER, ...readOnly].filter((path) =>
      unlessMissing(() => inFolder(path, () => true)),
    );
    let jail: Jail | undefined;
    const shell = await Shell.create({
      ...policy.config,
      askConsole: true,
      ...config,
      mcpConfig: brokeredConfig ?? config.mcpConfig,
      credentials,
      allowedUrls: [...(policy.config.allowedUrls ?? []), ...credentials.map(({ url }) => url)],
      additionalCommands: [
        ...(policy.config.additionalCommands ?? []),
        ...(servers.length ? [TOOL_CLIENT] : []),
      ],
      binds: [...new Set(shown)].map((path) => ({ source: path, destination: path, readonly: true })),
      onAudit: (entry) => jail?.onEntry?.(entry),
    });
    jail = new Jail(shell, config.cwd, servers, facts.limits.timeoutMs / 1000);
    return jail;
  }

  /** A model can shorten the policy's timeout, and not raise it. */
  async run(command: string, options: ShellRunOptions): Promise<ShellResult> {
    const timeout = Math.min(options.timeout ?? Infinity, this.timeoutSeconds);
    const result = await this.shell.run(command, { ...options, timeout });
    this.jobOutput = (this.jobOutput + (result.jobOutput ?? "")).slice(-MOST_JOB_OUTPUT).toWellFormed();
    return result;
  }

  /** What background jobs have printed. It is kept, since it may come with a command whose result nobody sees. */
  takeJobOutput(): string {
    const taken = this.jobOutput;
    this.jobOutput = "";
    return taken;
  }

  /** `input` goes in as a here-document, so that an approval and the audit log show it. */
  runWithInput(words: string[], input: string, signal: AbortSignal, timeout?: number): Promise<ShellResult> {
    const end = `END_${randomBytes(4).toString("hex")}`;
    return this.run(`${words.map(quote).join(" ")} <<'${end}'\n${input}\n${end}`, { signal, timeout });
  }
}
