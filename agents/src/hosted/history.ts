// An agent's conversation on disk, a file for each message, in the layout of Strands for Python.
// The TypeScript SDK's own store saves a tool call only after it has run, which a crash would turn into a second run.

import { join } from "node:path";
import { z } from "zod";
import { listFolder, makeFolder, writeFile } from "../base/files.js";
import { isRecord, readStored, VERSION } from "../base/json.js";

const ToolUse = z.looseObject({ toolUseId: z.string(), name: z.string(), input: z.unknown().optional() });
export const ToolResult = z.looseObject({
  toolUseId: z.string(),
  status: z.string().default("success"),
  content: z.array(z.looseObject({ text: z.string().optional() })),
});
export type ToolResult = z.infer<typeof ToolResult>;

const Block = z.looseObject({
  text: z.string().optional(),
  toolUse: ToolUse.optional(),
  toolResult: ToolResult.optional(),
});
const MessageData = z.looseObject({ role: z.enum(["user", "assistant"]), content: z.array(Block) });
export type MessageData = z.infer<typeof MessageData>;

/** What each tool call has run in the shell, by the call's id. */
export const Commands = z.record(
  z.string(),
  z.array(z.object({ id: z.string(), command: z.string(), changed: z.boolean() })),
);
export type Commands = z.infer<typeof Commands>;

const Stored = z.object({
  v: VERSION,
  message: MessageData,
  created_at: z.string().default(""),
  commands: Commands.optional(),
  /** The message tells why a turn failed, and is not the model's. */
  failed: z.boolean().optional(),
});
export type Stored = z.infer<typeof Stored>;

const Context = z.object({
  v: VERSION,
  conversation_manager_state: z
    .object({
      removed_message_count: z.number().int().min(0).default(0),
      summary_message: MessageData.nullish(),
    })
    .prefault({}),
});

export function textOf({ content }: MessageData): string {
  return content.flatMap(({ text }) => text ?? []).join("\n");
}

export function toolUsesOf({ content }: MessageData): z.infer<typeof ToolUse>[] {
  return content.flatMap(({ toolUse }) => toolUse ?? []);
}

/** Python wraps bytes in an object, where the TypeScript SDK has plain base64. */
function withPlainBytes(message: MessageData): MessageData {
  return JSON.parse(JSON.stringify(message), (_, value) =>
    isRecord(value) && value.__bytes_encoded__ ? value.data : value,
  );
}

export class History {
  private readonly folder: string;
  private readonly contextFile: string;

  constructor(sessionFolder: string) {
    const agent = join(sessionFolder, "session_agent/agents/agent_default");
    this.folder = join(agent, "messages");
    this.contextFile = join(agent, "agent.json");
  }

  count(): number {
    return listFolder(this.folder).filter((name) => /^message_\d+\.json$/.test(name)).length;
  }

  find(index: number): Stored | undefined {
    return readStored(this.fileOf(index), Stored);
  }

  at(index: number): Stored {
    const stored = this.find(index);
    if (!stored)
      throw new Error(`${this.fileOf(index)} is missing; put it back, or move the later messages away`);
    return stored;
  }

  last(): Stored | undefined {
    const count = this.count();
    return count === 0 ? undefined : this.at(count - 1);
  }

  /** Only the holder of the agent's lock may. Gives its index. */
  append(message: unknown, more: Pick<Stored, "commands" | "failed"> = {}): number {
    makeFolder(this.folder);
    const index = this.count();
    const now = new Date().toISOString();
    const stored = {
      v: 1,
      message,
      message_id: index,
      redact_message: null,
      created_at: now,
      updated_at: now,
      ...more,
    };
    writeFile(this.fileOf(index), JSON.stringify(stored), "soon");
    return index;
  }

  /** What the model is shown: the summary of the oldest messages, if there is one, and all later ones. */
  context(): { summary?: MessageData; messages: MessageData[] } {
    const state = readStored(this.contextFile, Context)?.conversation_manager_state;
    const messages: MessageData[] = [];
    for (let index = state?.removed_message_count ?? 0, count = this.count(); index < count; index++) {
      const message = withPlainBytes(this.at(index).message);
      // Providers refuse an empty message, even one that they wrote.
      messages.push(
        message.content.length > 0 ? message : { ...message, content: [{ text: "[no answer]" }] },
      );
    }
    return { summary: state?.summary_message ?? undefined, messages };
  }

  /** The messages stay on disk, for people to read. */
  saveSummary(summary: unknown, covered: number): void {
    const state = { removed_message_count: covered, summary_message: summary };
    writeFile(
      this.contextFile,
      JSON.stringify({ v: 1, agent_id: "default", conversation_manager_state: state }),
    );
  }

  private fileOf(index: number): string {
    return join(this.folder, `message_${index}.json`);
  }
}
