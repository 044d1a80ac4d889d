// All that one agent is: a workspace, which its jail can write, and .agent/, which it cannot.

import { basename, join } from "node:path";
import { z } from "zod";
import { Consent } from "../base/consents.js";
import { makeFolder, readText, removeFile, writeFile } from "../base/files.js";
import { readStored, VERSION } from "../base/json.js";
import { Lock } from "../base/lock.js";
import { hashOf } from "../base/text.js";
import { changedChoice, ModelChoice } from "../model/choice.js";
import { Commands, History, ToolResult } from "./history.js";
import { Queue } from "./queue.js";

const Settings = ModelChoice.extend({ v: VERSION });
const ReadMark = z.object({ v: VERSION, at: z.number(), through: z.number() });

/** How far the running turn has come since its last message. Other processes show it, and a restart uses it. */
const Progress = z.object({
  v: VERSION,
  /** The index of that message. */
  index: z.number().default(-1),
  running: z.string().optional(),
  results: z.array(ToolResult).default([]),
  commands: Commands.default({}),
  draft: z.string().default(""),
  notice: z.string().default(""),
  /** One line on what it is doing. */
  activity: z.string().default(""),
});
export type Progress = z.infer<typeof Progress>;

export function noProgress(): Progress {
  return Progress.parse({});
}

export class AgentFolder {
  readonly workspace: string;
  readonly own: string;
  readonly tools: string;
  readonly skills: string;
  readonly lockFile: string;
  /** Agents in two folders may have the same id, so the name of the shell comes from the path. */
  readonly shellName: string;
  readonly history: History;
  readonly queue: Queue;

  /** `path` must be real. */
  constructor(readonly path: string) {
    this.workspace = join(path, "workspace");
    this.own = join(path, ".agent");
    this.tools = join(this.own, "tools");
    this.skills = join(this.own, "skills");
    this.lockFile = join(this.own, "lock");
    this.shellName = `agent-${basename(path)
      .replace(/[^\w.-]/g, "_")
      .slice(0, 40)}-${hashOf(path).slice(0, 12)}`;
    this.history = new History(join(this.own, "session"));
    this.queue = new Queue(this.own);
  }

  make(): void {
    for (const folder of [this.tools, this.skills]) makeFolder(folder);
    makeFolder(this.workspace, 0o777);
  }

  get isHeld(): boolean {
    return Lock.seemsHeld(this.lockFile);
  }

  model(): ModelChoice | undefined {
    return readStored(join(this.own, "settings.json"), Settings);
  }

  /** `usual` is for an agent that has no model yet. */
  changeModel(change: Partial<ModelChoice>, usual: ModelChoice): void {
    const old = this.model();
    const text = (choice: ModelChoice) => JSON.stringify({ v: 1, ...choice });
    const changed = text(changedChoice(old ?? usual, change));
    if (!old || changed !== text(old)) writeFile(join(this.own, "settings.json"), changed, "soon");
  }

  systemPrompt(): string | undefined {
    const text = (name: string) => readText(join(this.own, name))?.trim();
    return text("system_prompt.txt") || text("SYSTEM_PROMPT.md");
  }

  /** False, with no change, once the conversation has begun. */
  saveSystemPrompt(text: string): boolean {
    if (this.history.count() > 0 || this.queue.open().length > 0) return text.trim() === this.systemPrompt();
    writeFile(join(this.own, "system_prompt.txt"), text);
    return true;
  }

  mcpConfig(): string | undefined {
    return readText(join(this.own, "mcp.json"));
  }

  /** Its servers run on the host, so the file alone, which anyone might have put there, is not enough. */
  consentTo(mcpConfig: string): Consent {
    return new Consent("mcp-config", this.path, mcpConfig);
  }

  /** The caller has the agreement of a person, or of the operator. */
  saveMcpConfig(text: string): void {
    this.consentTo(text).give();
    writeFile(join(this.own, "mcp.json"), text);
  }

  progress(): Progress {
    try {
      return readStored(join(this.own, "progress.json"), Progress) ?? noProgress();
    } catch {
      // It is not flushed, so a power cut can spoil it. Without it, each open call counts as interrupted.
      return noProgress();
    }
  }

  saveProgress(progress: Progress): void {
    writeFile(join(this.own, "progress.json"), JSON.stringify(progress), "never");
  }

  clearProgress(): void {
    removeFile(join(this.own, "progress.json"));
  }

  readMark(): z.infer<typeof ReadMark> | undefined {
    return readStored(join(this.own, "read.json"), ReadMark);
  }

  markRead(): void {
    const mark = { v: 1, at: Date.now(), through: this.queue.ended().at(-1)?.time ?? 0 };
    writeFile(join(this.own, "read.json"), JSON.stringify(mark));
  }
}
