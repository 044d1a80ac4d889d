// What a caller of send_message may have from the host. The caller is a model, so each path and program that it
// names must be one that the operator has allowed, or else needs a person's yes.

import { basename, join } from "node:path";
import { Shell } from "shell-execute";
import { isWithin, readBytes, readText, realPath } from "../base/files.js";
import { pathInVariable, stateFolder } from "../base/locations.js";
import { parseMcpConfig } from "../base/mcp-config.js";
import { MIB, messageOf } from "../base/text.js";
import { auditAnswer, summaryOfMcpConfig } from "../jail/audit.js";
import { type Policy, writableBinds } from "../jail/policy.js";
import type { AgentFolder } from "./agent-folder.js";
import type { Registry } from "./registry.js";
import { RequestError } from "./request-error.js";

export interface Question {
  agent: string;
  shell: string;
  /** Completes "The agent ID is to ...". */
  act: string;
  details: string;
}

/** True for a yes. Rejects if nobody can be asked. */
export type AskPerson = (question: Question) => Promise<boolean>;

function offeredPromptFiles(): string[] {
  const list = process.env.CONTAINERIZED_AGENTS_SYSTEM_PROMPTS ?? "";
  return list.split(",").flatMap((each) => (each.trim() ? realPath(each.trim()) : []));
}

/** Each under its first line's heading, or else its name. */
export function describeOfferedPrompts(): string[] {
  return offeredPromptFiles().map((file) => {
    const text = readText(file);
    if (text === undefined)
      throw new Error(`CONTAINERIZED_AGENTS_SYSTEM_PROMPTS names ${file}, which does not exist`);
    return `- ${/^#+ *(.+)/.exec(text)?.[1] ?? basename(file)}: ${file}`;
  });
}

export class Access {
  constructor(
    readonly policy: Policy,
    private readonly folder: AgentFolder,
    private readonly agent: string,
    private readonly askPerson: AskPerson,
  ) {}

  /** Says nothing of a file, not even whether it exists, until it is allowed. */
  async readFile(given: string, purpose: string): Promise<Uint8Array> {
    const path = realPath(given);
    if (!this.isOffered(path)) {
      const shown = await this.readInJail(path);
      if (shown) return shown;
      const fix = "give the content itself, or have the operator show the file with a [[bind]] in the policy";
      await this.require(
        `get the host's file ${JSON.stringify(given)} as ${purpose}`,
        path,
        JSON.stringify(path),
        fix,
      );
    }
    const bytes = readBytes(path);
    if (!bytes) throw new RequestError(400, `there is no file ${JSON.stringify(given)}`);
    return bytes;
  }

  async allowDataDir(registry: Registry): Promise<void> {
    const { path } = this.folder;
    const consent = registry.consentTo(path);
    if (consent.isGiven) return;
    const ours = [
      stateFolder(),
      ...["agents", "tasks.json", "tasks.lock"].map((name) => join(registry.root, name)),
    ];
    if (ours.some((folder) => isWithin(path, folder) || isWithin(folder, path))) {
      throw new RequestError(
        400,
        "data_dir must be apart from the folders of shell-execute and of other agents",
      );
    }
    if (![registry.root, ...writableBinds(this.policy)].some((folder) => isWithin(path, folder))) {
      const details = `${path}\nIts commands could read and change all that is in ${this.folder.workspace}`;
      await this.require(
        "be kept in this folder of the host",
        details,
        JSON.stringify(path),
        "leave data_dir out",
      );
    }
    consent.give();
  }

  /** Also servers that are only a URL, since a URL or a header can carry the host's variables away. */
  async allowMcpConfig(text: string): Promise<void> {
    const { servers, document } = parseMcpConfig(text, "the MCP config");
    if (this.folder.consentTo(text).isGiven) return;
    if (Object.keys(servers).length === 0 && Object.keys(document).length === 1) return;
    const fix = "have the operator name the servers in the policy, or in CONTAINERIZED_AGENTS_MCP_CONFIG";
    await this.require(
      "use these MCP servers, which run OUTSIDE the jail with your rights and variables",
      text,
      summaryOfMcpConfig(text),
      fix,
    );
  }

  private isOffered(path: string): boolean {
    const tools = pathInVariable("CONTAINERIZED_AGENTS_TOOLS");
    return offeredPromptFiles().includes(path) || (tools !== undefined && isWithin(path, tools));
  }

  /** What the policy shows to every command is no secret. A jail decides that, with all its rules, and audits it. */
  private async readInJail(path: string): Promise<Uint8Array | undefined> {
    const shell = await Shell.create({ ...this.policy.config, requiresApproval: false });
    try {
      const bytes = await shell.readFile(path).catch(() => undefined);
      if (bytes && bytes.length > MIB)
        throw new RequestError(400, `${path} is larger than the limit of 1 MiB`);
      return bytes;
    } finally {
      await shell.close();
    }
  }

  /** `logged` stands for the details in the audit log. */
  private async require(act: string, details: string, logged: string, fix: string): Promise<void> {
    const question = { agent: this.agent, shell: this.folder.shellName, act, details };
    const why = await this.askPerson(question).then((yes) => (yes ? "" : "the answer was no"), messageOf);
    await auditAnswer(this.policy, `the agent ${this.agent} is to ${act}: ${logged}`, !why);
    if (why)
      throw new RequestError(403, `a person must approve that the agent is to ${act}, and ${why}; ${fix}`);
  }
}
