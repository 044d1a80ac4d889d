// What MCP clients and the console can do with hosted agents. Both are thin layers over this.

import { join } from "node:path";
import type { JAIL_OPTIONS, MODEL_OPTIONS, Values } from "../base/arguments.js";
import { isWithin, realPath, writeFile } from "../base/files.js";
import { dataFolder } from "../base/locations.js";
import { messageOf } from "../base/text.js";
import { loadPolicy, type Policy } from "../jail/policy.js";
import { defaultChoice, type ModelChoice } from "../model/choice.js";
import { Access, type AskPerson } from "./access.js";
import { AgentFolder } from "./agent-folder.js";
import type { AgentSummary } from "./api-types.js";
import type { Task } from "./queue.js";
import { type Entry, Registry } from "./registry.js";
import { RequestError } from "./request-error.js";
import { gather, type SendRequest } from "./send-request.js";
import { idleTimeoutMs, Supervisor } from "./supervisor.js";

export class Service {
  readonly registry = new Registry(dataFolder());
  readonly supervisor: Supervisor;
  /** The last call of `send` for each agent, so that messages queue in the order in which they came. */
  private readonly sending = new Map<string, Promise<unknown>>();

  private constructor(
    private readonly policy: Policy,
    readonly usualModel: ModelChoice,
  ) {
    this.registry.entries();
    const options = { policy, model: usualModel, idleMs: idleTimeoutMs() };
    this.supervisor = new Supervisor(options, () => this.registry.folders());
  }

  static async start(values: Values<typeof JAIL_OPTIONS & typeof MODEL_OPTIONS>): Promise<Service> {
    return new Service(await loadPolicy(values), defaultChoice(values));
  }

  folderOf(id: string): AgentFolder {
    return this.registry.folderOf(this.registry.get(id));
  }

  /** Resolves once the message is on the disk. `notes` tell of what was not done as asked. */
  send(
    request: SendRequest,
    ask: AskPerson,
    mustBeNew = false,
    signal?: AbortSignal,
  ): Promise<{ task: Task; notes: string[] }> {
    const id = request.agent_id;
    const sent = (this.sending.get(id) ?? Promise.resolve()).then(() =>
      this.sendNow(request, ask, mustBeNew, signal),
    );
    const settled: Promise<unknown> = sent
      .catch(() => {})
      .then(() => this.sending.get(id) === settled && this.sending.delete(id));
    this.sending.set(id, settled);
    return sent;
  }

  /** Gives the tasks that it has cancelled, oldest first. */
  async stop(id: string): Promise<string[]> {
    const folder = this.folderOf(id);
    const taskIds = folder.queue.open().map(({ taskId }) => taskId);
    if (taskIds.length > 0 || folder.isHeld) await this.supervisor.cancel(folder, taskIds, true);
    return taskIds.filter((taskId) => folder.queue.find(taskId)?.status === "cancelled");
  }

  summaryOf(entry: Entry): AgentSummary {
    const created = Date.parse(entry.created_at) || 0;
    const summary = {
      id: entry.agent_id,
      description: entry.description ?? "",
      created,
      lastActive: created,
    };
    try {
      const folder = this.registry.folderOf(entry);
      const [open, ended] = [folder.queue.open(), folder.queue.ended()];
      const through = folder.readMark()?.through ?? 0;
      const { model_provider: provider, model_id: model } = folder.model() ?? this.usualModel;
      const processing = open.length > 0;
      const problem = folder.isHeld ? undefined : this.supervisor.failureOf(folder);
      const hasFailed = problem !== undefined || (!processing && ended.at(-1)?.status === "failed");
      return {
        ...{ ...summary, processing, problem, provider, model, folder: folder.path, shell: folder.shellName },
        state: hasFailed ? "error" : folder.isHeld ? "running" : processing ? "starting" : "stopped",
        unread: ended.filter(({ time, status }) => time > through && status !== "cancelled").length,
        lastActive: Math.max(created, open.at(-1)?.time ?? 0, ended.at(-1)?.time ?? 0),
      };
    } catch (error) {
      const unknown = {
        processing: false,
        unread: 0,
        folder: entry.data_dir ?? "",
        shell: "",
        provider: "",
        model: "",
      };
      return { ...summary, ...unknown, state: "error", problem: messageOf(error) };
    }
  }

  summaries(): AgentSummary[] {
    const all = [...this.registry.entries().values()].map((entry) => this.summaryOf(entry));
    return all.sort((one, other) => other.lastActive - one.lastActive);
  }

  private async sendNow(request: SendRequest, ask: AskPerson, mustBeNew: boolean, signal?: AbortSignal) {
    const { registry } = this;
    const id = request.agent_id;
    const known = registry.entries().get(id);
    const usual = registry.usualPathOf(id);
    const folder = new AgentFolder(
      request.data_dir ? realPath(request.data_dir) : known ? registry.pathOf(known) : usual,
    );
    const checkAgainst = (entries: ReadonlyMap<string, Entry>) =>
      this.checkPlace(id, folder, entries, mustBeNew);
    checkAgainst(registry.entries());

    // Nothing is written until all is allowed.
    const access = new Access(this.policy, folder, id, ask);
    if (folder.path !== usual) await access.allowDataDir(registry);
    const granted = await gather(request, folder, access);
    // A caller that gave up while a person was being asked will send the message again.
    signal?.throwIfAborted();
    folder.make();
    if (!known || (request.description ?? known.description) !== known.description) {
      await registry.save((entries) => {
        checkAgainst(entries);
        const data_dir = folder.path === usual ? null : folder.path;
        const fresh = {
          v: 1,
          agent_id: id,
          created_at: new Date().toISOString(),
          data_dir,
          description: null,
        } as const;
        const entry = entries.get(id) ?? fresh;
        return { ...entry, description: request.description ?? entry.description };
      });
    }

    const notes: string[] = [];
    if (granted.systemPrompt && !folder.saveSystemPrompt(granted.systemPrompt)) {
      notes.push("The system prompt was ignored, since the agent has a history.");
    }
    for (const [name, content] of granted.tools) writeFile(join(folder.tools, name), content);
    if (granted.mcpConfig) folder.saveMcpConfig(granted.mcpConfig);
    folder.changeModel(request, this.usualModel);
    return { task: await this.supervisor.submit(folder, request.message), notes };
  }

  private checkPlace(
    id: string,
    { path }: AgentFolder,
    entries: ReadonlyMap<string, Entry>,
    mustBeNew: boolean,
  ): void {
    for (const entry of entries.values()) {
      const other = entry.data_dir ?? join(this.registry.root, "agents", entry.agent_id);
      if (entry.agent_id !== id) {
        if (!isWithin(path, other) && !isWithin(other, path)) continue;
        throw new RequestError(
          409,
          `that folder overlaps the one of the agent ${entry.agent_id}; choose another`,
        );
      }
      if (mustBeNew) throw new RequestError(409, `there is an agent ${id} already; choose another id`);
      if (other !== path)
        throw new RequestError(409, `the agent ${id} is kept in ${other}; leave data_dir out`);
    }
  }
}
