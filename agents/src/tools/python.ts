// The Python REPL, and tools that are Python files. The programs in ../../python do the work, in the jail.

import { join } from "node:path";
import type { Tool } from "@strands-agents/sdk";
import { z } from "zod";
import { PYTHON_FOLDER } from "../base/locations.js";
import type { Jail } from "../jail/jail.js";
import { jsonOrThrow, textOrThrow } from "../jail/results.js";
import { TIMEOUT } from "./basic.js";
import { defineTool } from "./define.js";
import { Definition, ToolResult, toolFrom } from "./mcp.js";

const REPL = ["python3", "-B", join(PYTHON_FOLDER, "repl.py")];
const TOOL_FILES = ["python3", "-B", join(PYTHON_FOLDER, "tool_files.py")];

const Described = z.array(
  z.object({ file: z.string(), tools: z.array(Definition), error: z.string().optional() }),
);

export const replTool = defineTool({
  name: "python_repl",
  description:
    "Run Python code in your sandbox, in the shell's current folder. Variables and imports last from call to " +
    "call, until your shell is stopped. The value of a last expression is printed.",
  input: z.object({
    code: z.string(),
    timeout: TIMEOUT,
    reset_state: z.boolean().optional().describe("Start a new interpreter first"),
  }),
  async call(jail: Jail, { code, timeout, reset_state }, { cancelSignal }) {
    return textOrThrow(
      await jail.runWithInput(reset_state ? [...REPL, "--reset"] : REPL, code, cancelSignal, timeout),
      jail.takeJobOutput(),
    );
  },
});

/** The tools in some files, given by their paths in the jail. What is wrong with one is added to `problems`. */
export async function toolsInFiles(
  jail: Jail,
  files: string[],
  problems: string[],
  signal: AbortSignal,
): Promise<Tool[]> {
  if (files.length === 0) return [];
  const ran = await jail.runWithInput([...TOOL_FILES, "describe"], JSON.stringify(files), signal);
  return Described.parse(jsonOrThrow(ran)).flatMap(({ file, tools, error }) => {
    if (error) problems.push(`The tool file ${file} cannot be used: ${error}`);
    return tools.map((definition) =>
      toolFrom(definition.name, definition, async (input, until) => {
        const words = [...TOOL_FILES, "call", file, definition.name];
        const called = await jail.runWithInput(words, JSON.stringify(input), until);
        const result = ToolResult.parse(jsonOrThrow(called));
        if (called.stderr) result.content.push({ type: "text", text: `[printed]\n${called.stderr}` });
        return result;
      }),
    );
  });
}
