import { AsyncLocalStorage } from "node:async_hooks";
import { resolve } from "node:path";
import type { FileAction, Reply, Request } from "./addon.js";
import { type CallCallbacks, reportEntry, reporting } from "./callbacks.js";
import {
  type CallOptions,
  type CredKind,
  type RemoveOptions,
  type ShellRunOptions,
  validateCallOptions,
  validateRemoveOptions,
  validateShellRunOptions,
} from "./config.js";
import { Connection, refusalOfValue } from "./connection.js";
import { type ApplyOptions, type CopyCalls, copyCalls } from "./copies.js";
import { PermissionDeniedError, resultOf, ShellError } from "./errors.js";
import { type HistoryCalls, type HistoryOptions, historyCalls, type UndoOptions } from "./history.js";
import { nativeOptions } from "./native-options.js";
import type { ShellConfig } from "./options.js";
import {
  outcomeOf,
  type PerformToolCall,
  type ResolvedMcpServer,
  type ToolCall,
  validateToolCall,
} from "./own-tools.js";
import type {
  Applied,
  Diff,
  FileChange,
  HistoryEntry,
  FileInfo as ListedFile,
  Output,
  UndoResult,
  Verdict,
} from "./results.js";
import type { ShellConfigSnapshot } from "./shell-settings.js";
import { bytes, callback, isObject, mustBe, text, textOrEmpty } from "./validate.js";

/** An entry of a folder. It is read-only, as in Strands Shell. */
export type FileInfo = Readonly<ListedFile>;

/** `id` and `changes` are not enumerable, so that a result equals that of Strands Shell. */
export type ShellResult = Output & Pick<FileChange, "id" | "changes">;

const string = mustBe("a string", (value) => typeof value === "string");

/** A callback that a shell is waiting for. */
interface CallbackScope {
  shell: Shell;
  settled: boolean;
  outer: CallbackScope | undefined;
}

const scopes = new AsyncLocalStorage<CallbackScope>();

function deeplyFrozen<T>(value: T): T {
  if (typeof value === "object" && value !== null) Object.values(value).forEach(deeplyFrozen);
  return Object.freeze(value);
}

/** One bash in one jail. Its folder, variables, functions and background jobs last. Calls run in the order made. */
export class Shell {
  static readonly #key = Symbol();

  readonly #connection: Connection;
  readonly #settings: Promise<ShellConfigSnapshot<CredKind>>;
  readonly #onAudit: ShellConfig["onAudit"];
  readonly #copies: CopyCalls;
  readonly #journal: HistoryCalls;

  private constructor(key: symbol, config: ShellConfig) {
    if (key !== Shell.#key) throw new TypeError("make a shell with await Shell.create()");
    const options = nativeOptions(config);
    // The core sends audit entries only to a listener, and a result takes its id and changes from its entry.
    if (isObject(options) && options.onAudit === undefined) options.onAudit = nativeOptions(() => {});
    const { approve, onProgress, onAudit } = config ?? {};
    this.#onAudit = onAudit;
    this.#connection = new Connection(
      { options, isShell: true },
      { approve: approve && this.#scoped(approve), onProgress },
    );
    // A callback may look at the copies and the history while its call holds the turn.
    const ask = reporting(
      (request) => this.#connection.attempt(request, undefined, undefined, !this.#isInCallback()),
      onAudit,
    );
    this.#copies = copyCalls(ask);
    this.#journal = historyCalls(ask);
    this.#settings = this.#connection.open<ShellConfigSnapshot<CredKind>>().then(deeplyFrozen);
  }

  static async create(config: ShellConfig = {}): Promise<Shell> {
    const shell = new Shell(Shell.#key, config);
    await shell.#settings;
    return shell;
  }

  /** Resolves for a refusal, a timeout, an abort and any status. Rejects for wrong arguments, and after `close`. */
  async run(command: string, options: ShellRunOptions = {}): Promise<ShellResult> {
    string(command, "command");
    validateShellRunOptions(options, "options");
    const { stdin, timeout, signal, onOutput } = options;
    const refusal = refusalOfValue(command, "command");
    const request = {
      action: "run",
      text: command,
      refusal,
      stdin,
      timeoutMs: timeout && Math.max(1, Math.round(timeout * 1000)),
    } as const;
    const reply = await this.#ask<Output>(request, signal, { onOutput: onOutput && this.#scoped(onOutput) });
    const output = resultOf(reply);
    if (output.refusal && reply.whyDeclined)
      output.stderr = `${output.stderr.trimEnd()}: ${reply.whyDeclined}\n`;
    const { id, changes } = reply.entry ?? {};
    return Object.defineProperties(output, { id: { value: id }, changes: { value: changes } }) as ShellResult;
  }

  /** The verdict that `run` would reach. Runs and audits nothing. */
  check(command: string): Verdict {
    string(command, "command");
    return this.#connection.check(command, refusalOfValue(command, "command"));
  }

  /** The settings that the shell was made with, deeply frozen, less any secret. */
  config<Kind extends CredKind = CredKind>(): Promise<ShellConfigSnapshot<Kind>> {
    return this.#settings as Promise<ShellConfigSnapshot<Kind>>;
  }

  async getEnv(key: string): Promise<string | null> {
    textOrEmpty(key, "key");
    return resultOf(await this.#ask<string | null>({ action: "get", text: key }));
  }

  /** Sets and exports a variable. */
  async setEnv(key: string, value: string): Promise<void> {
    textOrEmpty(key, "key");
    textOrEmpty(value, "value");
    resultOf(await this.#ask({ action: "set", text: key, content: value }));
  }

  readFile(path: string, options: CallOptions = {}): Promise<Uint8Array> {
    return this.#onFile("read", path, options);
  }

  /** Makes the folders above the file, and replaces its content. */
  async writeFile(
    path: string,
    content: Uint8Array | string,
    options: CallOptions = {},
  ): Promise<FileChange> {
    bytes(content, "content");
    return this.#onFile("write", path, options, { content });
  }

  async removeFile(path: string, options: RemoveOptions = {}): Promise<FileChange> {
    validateRemoveOptions(options, "options");
    return this.#onFile("remove", path, { signal: options.signal }, { recursive: options.recursive });
  }

  listFiles(path: string, options: CallOptions = {}): Promise<FileInfo[]> {
    return this.#onFile("list", path, options);
  }

  /**
   * Puts a tool call that your program makes itself through the rules, approval and the audit log. Settles as
   * `perform` does. If the call is refused, it rejects with a PermissionDeniedError and `perform` is not called.
   */
  async authorizeToolCall<Result>(
    call: ToolCall,
    perform: PerformToolCall<Result>,
    options: CallOptions = {},
  ): Promise<Result> {
    validateToolCall(call);
    callback(perform, "perform");
    validateCallOptions(options, "options");
    const content = JSON.stringify(call.arguments ?? {});
    let performed: Promise<Result> | undefined;
    const reply = await this.#ask<{ content?: [{ text: string }] }>(
      { action: "tool", server: call.server, text: call.tool, content },
      options.signal,
      {
        perform: (signal) => {
          performed = this.#scoped(perform)(JSON.parse(content), signal);
          return performed.then(outcomeOf);
        },
      },
    );
    const logFailure = resultOf(reply).content?.[0].text;
    if (logFailure) throw new ShellError(logFailure);
    if (performed === undefined)
      throw new PermissionDeniedError("the tool call was aborted before it started");
    return performed;
  }

  /** Reads a server's entry in `config`, the text of the mcp.json at `path`. Null if it is disabled or missing. */
  async resolveMcpServer(name: string, config: string, path: string): Promise<ResolvedMcpServer | null> {
    text(name, "name");
    text(config, "config");
    text(path, "path");
    const request = { action: "resolve", server: name, content: config, text: resolve(path) } as const;
    return resultOf(await this.#ask<ResolvedMcpServer | null>(request), path);
  }

  /** Asks `approve` about something that your program does itself. Resolves only for a yes that has been audited. */
  async requireConsent(subject: string): Promise<void> {
    text(subject, "subject");
    resultOf(await this.#ask({ action: "consent", text: subject }));
  }

  /** The commands and file calls that have changed the workspace, newest first. */
  history(options?: HistoryOptions): Promise<HistoryEntry[]> {
    return this.#journal.history(options);
  }

  /** Takes back a command's changes: by default the last that is not undone. What has changed since is skipped. */
  undo(id?: string, options?: UndoOptions): Promise<UndoResult> {
    return this.#journal.undo(id, options);
  }

  /** How the copies differ from what was copied. */
  diff(): Promise<Diff> {
    return this.#copies.diff();
  }

  /** Writes changes to the host: all, or those under `paths`. */
  apply(paths?: readonly string[], options?: ApplyOptions): Promise<Applied> {
    return this.#copies.apply(paths, options);
  }

  /** Undoes changes in the copies: all, or those under `paths`. */
  discard(paths?: readonly string[]): Promise<void> {
    return this.#copies.discard(paths);
  }

  /** Aborts what is running or queued, and runs the EXIT trap. Resolves once the jail is gone. */
  close(): Promise<void> {
    return this.#connection.close(this.#onAudit);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #onFile<Result>(
    action: FileAction,
    path: string,
    options: CallOptions,
    more?: Pick<Request, "content" | "recursive">,
  ): Promise<Result> {
    textOrEmpty(path, "path");
    validateCallOptions(options, "options");
    return resultOf(await this.#ask<Result>({ action, text: path, ...more }, options.signal), path);
  }

  async #ask<Result>(
    request: Request,
    signal?: AbortSignal,
    callbacks?: CallCallbacks,
  ): Promise<Reply<Result> & { whyDeclined?: string }> {
    if (this.#isInCallback()) {
      throw new Error("the shell is busy with the call that this callback is for; call it afterwards");
    }
    const reply = await this.#connection.attempt<Result>(request, signal, callbacks);
    reportEntry(reply.entry, this.#onAudit);
    return reply;
  }

  /** Makes calls from inside `callback` recognisable. Queued behind their own call, they would never run. */
  #scoped<Arguments extends unknown[], Result>(callback: (...given: Arguments) => Result) {
    return async (...given: Arguments): Promise<Awaited<Result>> => {
      const scope = { shell: this, settled: false, outer: scopes.getStore() };
      try {
        return await scopes.run(scope, callback, ...given);
      } finally {
        scope.settled = true;
      }
    };
  }

  #isInCallback(): boolean {
    for (let scope = scopes.getStore(); scope !== undefined; scope = scope.outer) {
      if (scope.shell === this && !scope.settled) return true;
    }
    return false;
  }
}
