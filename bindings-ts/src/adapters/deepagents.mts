// The sandbox backend of LangChain's deepagents. The methods that it would inherit run `sh` and `rm`, which are
// refused, and take a refusal for an empty result.

import { randomUUID } from "node:crypto";
import { posix } from "node:path";
import {
  applyGrepMaxCount,
  BaseSandbox,
  type DeleteResult,
  type EditResult,
  type ExecuteResponse,
  type FileDownloadResponse,
  type FileOperationError,
  type FileUploadResponse,
  type GlobResult,
  type GrepResult,
  type LsResult,
  type ReadResult,
} from "deepagents";
import { ShellError } from "../errors.js";
import { quoted } from "../quote.js";
import type { Shell } from "../shell.js";
import { jobNote, modelOutput } from "./model-output.js";
import { readText } from "./text-files.js";

/** deepagents wants a failure as a value. Faults of the caller, such as a closed shell, are still thrown. */
function failure(error: unknown): { error: string } {
  if (error instanceof ShellError) return { error: error.message };
  throw error;
}

function errorCode(error: unknown): FileOperationError {
  if (/is a (directory|folder)/i.test(failure(error).error)) return "is_directory";
  const { code } = error as ShellError;
  return code === "ENOENT" ? "file_not_found" : code === "EACCES" ? "permission_denied" : "invalid_path";
}

/** The root is what deepagents searches by default. In a jail that is mostly the system's files. */
function searched(path: string): string {
  return path === "/" ? '"$PWD"' : quoted(path.startsWith("/") ? path : `./${path}`);
}

const GLOB_PARTS: Readonly<Record<string, string>> = {
  "**/": "(.*/)?",
  "**": ".*",
  "*": "[^/]*",
  "?": "[^/]",
  "[!": "[^",
};

/** A POSIX extended expression, which `find` takes. */
function globExpression(glob: string): string {
  return glob
    .replace(/\*\*\/?|\[!|[*?.+^$()|\\]/g, (part) => GLOB_PARTS[part] ?? `\\${part}`)
    .replace(/\{([^{}]*)\}/g, (_, choices: string) => `(${choices.replaceAll(",", "|")})`);
}

/** For `createDeepAgent({ backend: new ShellBackend(shell) })`. */
export class ShellBackend extends BaseSandbox {
  readonly id = `shell-execute-${randomUUID()}`;
  /** The caller closes it. */
  readonly shell: Shell;

  constructor(shell: Shell) {
    super();
    this.shell = shell;
  }

  async execute(command: string): Promise<ExecuteResponse> {
    const shown = modelOutput(await this.shell.run(command));
    const output = shown.stdout + shown.stderr + jobNote(shown);
    return { output, exitCode: shown.exitCode, truncated: shown.truncated };
  }

  uploadFiles(files: [string, Uint8Array][]): Promise<FileUploadResponse[]> {
    const upload = ([path, content]: [string, Uint8Array]) =>
      this.shell.writeFile(path, content).then(
        () => ({ path, error: null }),
        (error) => ({ path, error: errorCode(error) }),
      );
    return Promise.all(files.map(upload));
  }

  downloadFiles(paths: string[]): Promise<FileDownloadResponse[]> {
    const download = (path: string) =>
      this.shell.readFile(path).then(
        (content) => ({ path, content, error: null }),
        (error) => ({ path, content: null, error: errorCode(error) }),
      );
    return Promise.all(paths.map(download));
  }

  override ls(path: string): Promise<LsResult> {
    return this.shell.listFiles(path).then(
      (entries) => ({
        files: entries.map(({ name, isDir, size }) => ({
          path: posix.join(path, name, isDir ? "/" : ""),
          is_dir: isDir,
          size,
        })),
      }),
      failure,
    );
  }

  override async read(path: string, offset = 0, limit = 500): Promise<ReadResult> {
    const { data, error } = await this.readRaw(path);
    if (data === undefined || !("mimeType" in data)) return { error };
    const { content, mimeType } = data;
    if (typeof content !== "string" || content === "") return { content, mimeType };
    const lines = content.replace(/\n$/, "").split("\n");
    const totalLines = lines.length;
    if (offset >= totalLines) return { error: `${path} has only ${totalLines} lines` };
    const endLine = Math.min(offset + limit, totalLines);
    const page = {
      totalLines,
      startLine: offset + 1,
      endLine,
      ...(endLine < totalLines && { nextOffset: endLine }),
    };
    return { content: lines.slice(offset, endLine).join("\n"), mimeType, ...page };
  }

  override async edit(path: string, old: string, replacement: string, all = false): Promise<EditResult> {
    try {
      const text = await readText(this.shell, path);
      if (old === "" && text !== "") return { error: "The text to replace must not be empty" };
      const parts = old === "" ? ["", ""] : text.split(old);
      const occurrences = parts.length - 1;
      if (occurrences === 0) return { error: `The text to replace is not in ${path}` };
      if (occurrences > 1 && !all)
        return { error: `The text is in ${path} ${occurrences} times; give more of it, or replace all` };
      await this.shell.writeFile(path, parts.join(replacement));
      return { path, filesUpdate: null, occurrences };
    } catch (error) {
      return failure(error);
    }
  }

  override delete(path: string): Promise<DeleteResult> {
    return this.shell
      .removeFile(path, { recursive: true })
      .then(() => ({ path, filesUpdate: null }), failure);
  }

  override async glob(pattern: string, path = "/"): Promise<GlobResult> {
    const expression = quoted(`\\./${globExpression(pattern.replace(/^\.?\//, ""))}`);
    const find = `find . -regextype posix-extended -regex ${expression} -printf '%y%P\\0'`;
    const { error, text, truncated } = await this.#search(
      `(cd ${searched(path)} && printf '%s\\0' "$PWD" && ${find})`,
    );
    const [root = "", ...found] = text.split("\0").slice(0, -1);
    if (found.length === 0 && error) return { error };
    return {
      files: found.map((line) => ({ path: posix.join(root, line.slice(1)), is_dir: line[0] === "d" })),
      truncated,
    };
  }

  override async grep(
    pattern: string,
    path = "/",
    glob?: string | null,
    maxCount?: number | null,
  ): Promise<GrepResult> {
    // grep compares only a file's own name.
    const only = glob ? `--include=${quoted(glob.replace(/^\*\*\//, ""))} ` : "";
    const { error, text, truncated } = await this.#search(
      `grep -rnHFIZ ${only}-e ${quoted(pattern)} ${searched(path)}`,
    );
    const matches = Array.from(
      text.matchAll(/([^\0]*)\0(\d+):([^\n]*)\n/g),
      ([, path = "", line, text = ""]) => ({
        path,
        line: Number(line),
        text,
      }),
    );
    if (matches.length === 0 && error) return { error };
    return applyGrepMaxCount({ result: { matches, truncated }, maxCount });
  }

  /** A search that finds nothing fails too, but silently. One that met an error may have missed something. */
  async #search(command: string): Promise<{ error: string; text: string; truncated: boolean }> {
    const { status, stdout, stderr, truncated } = await this.shell.run(command);
    const error = status === 0 ? "" : stderr;
    return { error, text: stdout, truncated: truncated || error !== "" };
  }
}
