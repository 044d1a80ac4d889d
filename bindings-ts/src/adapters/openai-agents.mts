// The Shell and the Editor of the OpenAI Agents SDK.

import { dirname } from "node:path";
import {
  type Shell as AgentsShell,
  type ApplyPatchResult,
  applyDiff,
  type Editor,
  type ShellAction,
  type ShellOutputResult,
} from "@openai/agents-core";
import { quoted } from "../quote.js";
import type { Shell } from "../shell.js";
import { jobNote, MAX_MODEL_CHARS, modelOutput } from "./model-output.js";
import { readText } from "./text-files.js";

/** The model may ask for less than the limit, and not for more. */
function atMost(asked: number | undefined, limit: number): number {
  return asked && asked > 0 ? Math.min(asked, limit) : limit;
}

/** For `shellTool({ shell: jailedShell(shell) })`. The caller closes the shell. */
export function jailedShell(shell: Shell): AgentsShell {
  return {
    async run({ commands, timeoutMs, maxOutputLength }: ShellAction) {
      const timeout = atMost(timeoutMs, (await shell.config()).timeout * 1000) / 1000;
      const output: ShellOutputResult[] = [];
      for (const command of commands) {
        const result = await shell.run(command, { timeout });
        const shown = modelOutput(result, atMost(maxOutputLength, MAX_MODEL_CHARS));
        output.push({
          stdout: shown.stdout,
          stderr: shown.stderr + jobNote(shown),
          outcome: result.timedOut ? { type: "timeout" } : { type: "exit", exitCode: result.status },
        });
      }
      // The API wants the limit back if the model gave one.
      return { output, maxOutputLength };
    },
  };
}

/** There is no file call for this. `mv` keeps the file's mode, and never leaves it missing. */
async function move(shell: Shell, from: string, to: string): Promise<void> {
  const { status, stderr } = await shell.run(
    `mkdir -p -- ${quoted(dirname(to))} && mv -T -- ${quoted(from)} ${quoted(to)}`,
  );
  if (status !== 0) throw new Error(`${from} was updated, but not moved: ${stderr}`);
}

/** For `applyPatchTool({ editor: jailedEditor(shell) })`. The SDK reports a rejection to the model. */
export function jailedEditor(shell: Shell): Editor {
  const completed = (output: string): ApplyPatchResult => ({ status: "completed", output });
  return {
    async createFile({ path, diff }) {
      await shell.writeFile(path, applyDiff("", diff, "create"));
      return completed(`Created ${path}`);
    },
    async updateFile({ path, diff, moveTo }) {
      await shell.writeFile(path, applyDiff(await readText(shell, path), diff));
      if (moveTo) await move(shell, path, moveTo);
      return completed(`Updated ${moveTo || path}`);
    },
    async deleteFile({ path }) {
      await shell.removeFile(path);
      return completed(`Deleted ${path}`);
    },
  };
}
