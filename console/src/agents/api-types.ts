// What the routes under /api/agents give and take. `shell-execute-agents serve` answers them, behind the server's
// check of the console key. A failure has a status of 400 or more and the body of an ApiFailure. Times are epoch
// milliseconds. No text is escaped, and much of it is written by a model.

/** "running" has a live shell, and may be idle or `processing`. "error" means that its last turn failed. */
export type AgentState = "starting" | "running" | "stopped" | "error";

export interface AgentSummary {
  id: string;
  description: string;
  state: AgentState;
  /** Set, with the state "error", if its folder cannot be read or written. It names the cause and the fix. */
  problem?: string;
  /** Whether it is working on a message, or has one waiting. */
  processing: boolean;
  /** Answers that nobody has read yet. */
  unread: number;
  created: number;
  lastActive: number;
  /** Its folder on the host. */
  folder: string;
  /** The name of its shell: the `session` of its attempts and of its open questions. */
  shell: string;
  /** Such as "bedrock" and "global.anthropic.claude-opus-4-6-v1". */
  provider: string;
  model: string;
}

/** GET /api/agents. Cheap enough to fetch every two seconds. */
export interface AgentList {
  /** The last active first. */
  agents: AgentSummary[];
  /** For the form: what `provider` may be, each with the model that it has by default. */
  providers: { name: string; model: string }[];
  defaultProvider: string;
}

/** POST /api/agents gives Sent. The status is 409 if the id is taken, and 400 for a wrong field. "" is as left out. */
export interface NewAgent {
  /** Up to 64 letters, digits, dots, hyphens and underscores. It starts with a letter or a digit. */
  id: string;
  /** The first message. */
  message: string;
  description?: string;
  systemPrompt?: string;
  provider?: string;
  model?: string;
  awsProfile?: string;
  awsRegion?: string;
}

/** POST /api/agents/ID/messages gives Sent. It starts a stopped agent, and queues behind a busy one's messages. */
export interface NewMessage {
  /** At most 1 MiB. */
  message: string;
}

export interface Sent {
  id: string;
  taskId: string;
}

// POST /api/agents/ID/stop, with the body `{}`, ends the turn, cancels the waiting messages and gives `{}`.
// POST /api/agents/ID/read, with the body `{}`, marks its answers as read and gives `{}`. Nothing else here does.
// For an unknown ID every route has the status 404.

/** GET /api/agents/inbox gives `{inbox}`: the last answer of each agent that has one, newest first. */
export interface InboxEntry {
  id: string;
  description: string;
  /** 0 if it has been read. */
  unread: number;
  time: number;
  outcome: "completed" | "failed" | "cancelled";
  /** The first 150 characters. */
  preview: string;
}

/**
 * GET /api/agents/ID/chat is a stream of server-sent events, each with a ChatEvent as JSON in its `data`. It starts
 * with the items of the last 500 messages and then a "status", so after connecting again, start from an empty chat.
 * It has a comment line at least every 15 seconds.
 */
export type ChatEvent =
  /** A new item goes last. One with a known `key` replaces that item. */
  | { type: "item"; item: ChatItem }
  /** Replaces the last status. */
  | { type: "status"; status: ChatStatus };

export interface ChatStatus {
  agent: AgentSummary;
  /** The answer that is being written, so far, or "". Show it after the items. */
  draft: string;
  /** Such as that the model is overloaded and will be tried again, or "". */
  notice: string;
  /** The first 1,000 characters of each message that waits for its turn, oldest first. */
  waiting: string[];
}

export type ChatItem = ChatText | ChatTool;

export interface ChatText {
  key: string;
  /** "error" tells why a turn failed. */
  kind: "user" | "assistant" | "error";
  time: number;
  text: string;
}

export interface ChatTool {
  key: string;
  kind: "tool";
  time: number;
  /** Such as "shell", "editor" or "tickets__search". */
  name: string;
  /** The command for "shell", the code for "python_repl", and otherwise the arguments as JSON. Cut at 20,000. */
  input: string;
  /** While it is "running", an open question whose `session` is the agent's `shell` belongs to it. */
  state: "waiting" | "running" | "ok" | "failed";
  /** What the model was told, cut at 20,000 characters. "" until it has ended. */
  output: string;
  /** What it has run, written or removed in the shell so far: at most the last 200. Reads are left out. */
  commands: ChatCommand[];
}

/** /api/attempts?session=SHELL&id=ID finds it, and so its diff and its undo. */
export interface ChatCommand {
  id: string;
  /** As in the audit log, such as `npm test` or `writeFile("a.txt")`. Cut at 1,000 characters. */
  command: string;
  /** Whether it changed a file, and so has a diff and can be undone. */
  changed: boolean;
}
