// The list of agents: tasks.json in the data folder. All that changes often is in each agent's own folder.

import { statSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { Consent } from "../base/consents.js";
import { makeFolder, writeFile } from "../base/files.js";
import { readStored, VERSION } from "../base/json.js";
import { Lock } from "../base/lock.js";
import { AgentFolder } from "./agent-folder.js";
import { RequestError } from "./request-error.js";

const MOST_AGENTS = 1000;

export const AgentId = z
  .string()
  .regex(
    /^[A-Za-z0-9][\w.-]{0,63}$/,
    "must be up to 64 letters, digits, dots, hyphens and underscores, and start with a letter or a digit",
  );

const Entry = z.looseObject({
  v: VERSION,
  agent_id: z.string(),
  created_at: z.string(),
  data_dir: z.string().nullable().default(null),
  description: z.string().nullable().default(null),
});
export type Entry = z.infer<typeof Entry>;

export class Registry {
  private readonly file: string;
  private cache: { stamp: string; entries: Map<string, Entry> } | undefined;

  constructor(readonly root: string) {
    this.file = join(root, "tasks.json");
  }

  entries(): ReadonlyMap<string, Entry> {
    const status = statSync(this.file, { throwIfNoEntry: false, bigint: true });
    const stamp = `${status?.ino} ${status?.ctimeNs} ${status?.size}`;
    if (this.cache?.stamp !== stamp) this.cache = { stamp, entries: this.read() };
    return this.cache.entries;
  }

  get(id: string): Entry {
    const entry = this.entries().get(id);
    if (!entry) throw new RequestError(404, `there is no agent ${JSON.stringify(id)}`);
    return entry;
  }

  usualPathOf(id: string): string {
    return join(this.root, "agents", AgentId.parse(id));
  }

  pathOf(entry: Entry): string {
    return entry.data_dir ?? this.usualPathOf(entry.agent_id);
  }

  /** A folder elsewhere counts only with this, since a jailed command may be able to write the registry. */
  consentTo(dataDir: string): Consent {
    return new Consent("data-dir", this.root, dataDir);
  }

  isUsable(entry: Entry): boolean {
    return (
      AgentId.safeParse(entry.agent_id).success && (!entry.data_dir || this.consentTo(entry.data_dir).isGiven)
    );
  }

  folderOf(entry: Entry): AgentFolder {
    if (this.isUsable(entry)) return new AgentFolder(this.pathOf(entry));
    throw new RequestError(
      403,
      `nobody has approved the folder of ${entry.agent_id}; send it a message, and approve that`,
    );
  }

  folders(): AgentFolder[] {
    return [...this.entries().values()]
      .filter((entry) => this.isUsable(entry))
      .map((entry) => this.folderOf(entry));
  }

  /** `change` gets all entries as they are under the lock, and gives the one to save. */
  async save(change: (entries: ReadonlyMap<string, Entry>) => Entry): Promise<void> {
    makeFolder(this.root);
    await Lock.during(join(this.root, "tasks.lock"), () => {
      const entries = this.read();
      const entry = change(entries);
      if (!entries.has(entry.agent_id) && entries.size >= MOST_AGENTS) {
        throw new RequestError(400, `there are ${MOST_AGENTS} agents already; take some out of ${this.file}`);
      }
      writeFile(this.file, JSON.stringify(Object.fromEntries(entries.set(entry.agent_id, entry)), null, 2));
    });
  }

  private read(): Map<string, Entry> {
    const entries = Object.values(readStored(this.file, z.record(z.string(), Entry)) ?? {});
    return new Map(entries.map((entry) => [entry.agent_id, entry]));
  }
}
