// The Sandbox of the Strands Agents SDK.

import { randomUUID } from "node:crypto";
import { Readable } from "node:stream";
import {
  type ExecuteOptions,
  type ExecutionResult,
  type FileInfo,
  type JSONValue,
  Sandbox,
  SandboxAbortError,
  SandboxPathNotFoundError,
  SandboxTimeoutError,
  type StreamChunk,
  type Tool,
  tool,
} from "@strands-agents/sdk";
import { LANGUAGE_PATTERN } from "@strands-agents/sdk/sandbox";
import { makeFileEditor } from "@strands-agents/sdk/vended-tools/file-editor";
import { quoted } from "../quote.js";
import type { Shell, ShellResult } from "../shell.js";
import { COMMAND_SCHEMA, modelOutput, SHELL_DESCRIPTION } from "./model-output.js";
import { readText } from "./text-files.js";

/** Strands' result, with the `id` to undo the command by, its `changes`, and the code of a `refusal`. */
export type JailedResult = ExecutionResult &
  Pick<ShellResult, "id" | "changes" | "refusal" | "truncated" | "jobOutput">;

/** A subshell keeps one call's folder and variables from the calls after it. */
function withSettings(command: string, { cwd, env = {} }: ExecuteOptions): string {
  const steps = Object.entries(env).map(([name, value]) => {
    if (!/^[A-Za-z_]\w*$/.test(name)) throw new TypeError(`${JSON.stringify(name)} is not a variable's name`);
    return `export ${name}=${quoted(value)}`;
  });
  if (cwd !== undefined) steps.unshift(`cd -- ${quoted(cwd)}`);
  return steps.length === 0 ? command : `(${steps.join(" && ")} || exit\n${command}\n)`;
}

/** Gives an agent a shell and its files: `new Agent({ sandbox: new ShellSandbox(shell) })`. */
export class ShellSandbox extends Sandbox {
  /** The caller closes it. Its `history` and `undo` cover all that the agent does. */
  readonly shell: Shell;

  constructor(shell: Shell) {
    super();
    this.shell = shell;
  }

  /** A timeout or an abort throws Strands' error for it, whose `result` says what the command had done. */
  override async execute(command: string, options: ExecuteOptions = {}): Promise<JailedResult> {
    return this.#run(command, options, options.signal);
  }

  async *executeStreaming(
    command: string,
    options: ExecuteOptions = {},
  ): AsyncIterable<StreamChunk | JailedResult> {
    // The command waits until a chunk is taken, and ends if the reader leaves.
    const left = new AbortController();
    let taken: (() => void) | undefined;
    const chunks = new Readable({ objectMode: true, read: () => taken?.() });
    const signal = AbortSignal.any(options.signal ? [options.signal, left.signal] : [left.signal]);
    const done = this.#run(command, options, signal, (data, streamType) => {
      const chunk: StreamChunk = { type: "streamChunk", data, streamType };
      return chunks.push(chunk) || new Promise<void>((resolve) => (taken = resolve));
    });
    const ended = done.catch(() => {}).then(() => chunks.push(null));
    try {
      yield* chunks;
      yield await done;
    } finally {
      left.abort();
      await ended;
    }
  }

  /** The code is a here-document, so that whoever approves the command, and the audit log, see it. */
  async *executeCodeStreaming(
    code: string,
    language: string,
    options?: ExecuteOptions,
  ): AsyncIterable<StreamChunk | JailedResult> {
    if (!LANGUAGE_PATTERN.test(language))
      throw new TypeError(`${JSON.stringify(language)} is not the name of an interpreter`);
    const end = `END_${randomUUID()}`;
    yield* this.executeStreaming(`${language} <<'${end}'\n${code}\n${end}`, options);
  }

  override executeCode(code: string, language: string, options?: ExecuteOptions): Promise<JailedResult> {
    return super.executeCode(code, language, options) as Promise<JailedResult>;
  }

  readFile(path: string): Promise<Uint8Array> {
    return this.shell.readFile(path);
  }

  override readText(path: string): Promise<string> {
    return readText(this.shell, path);
  }

  async writeFile(path: string, content: Uint8Array): Promise<void> {
    await this.shell.writeFile(path, content);
  }

  async removeFile(path: string): Promise<void> {
    await this.shell.removeFile(path);
  }

  async listFiles(path: string): Promise<FileInfo[]> {
    try {
      return await this.shell.listFiles(path);
    } catch (error) {
      throw (error as { code?: string }).code === "ENOENT" ? new SandboxPathNotFoundError(path) : error;
    }
  }

  /** Strands' own shell tool would drop the exit code, ignore a cancellation and let the model set the timeout. */
  override getTools(): Tool[] {
    const shell = tool({
      name: "sandbox_shell",
      description: SHELL_DESCRIPTION,
      inputSchema: COMMAND_SCHEMA,
      callback: async (input, { cancelSignal }) => {
        const result = await this.shell.run((input as { command: string }).command, { signal: cancelSignal });
        return modelOutput(result) as unknown as JSONValue;
      },
    });
    return [shell, makeFileEditor(this, { name: "sandbox_file_editor" })];
  }

  async #run(
    command: string,
    options: ExecuteOptions,
    signal: AbortSignal | undefined,
    onOutput?: (data: string, stream: StreamChunk["streamType"]) => unknown,
  ): Promise<JailedResult> {
    const { timeout } = options;
    const output = await this.shell.run(withSettings(command, options), { timeout, signal, onOutput });
    const { status, stdout, stderr, id, changes, refusal, truncated, jobOutput } = output;
    const result: JailedResult = {
      ...{ type: "executionResult", exitCode: status, stdout, stderr, outputFiles: [] },
      ...{ id, changes, refusal, truncated, jobOutput },
    };
    if (signal?.aborted) throw Object.assign(new SandboxAbortError(), { result });
    if (!output.timedOut) return result;
    throw Object.assign(new SandboxTimeoutError(timeout ?? (await this.shell.config()).timeout), { result });
  }
}
