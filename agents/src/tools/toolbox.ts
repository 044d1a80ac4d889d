// All the tools of one agent, for as long as its jail is open.

import { existsSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import type { Tool } from "@strands-agents/sdk";
import type { Skill } from "@strands-agents/sdk/vended-plugins/skills";
import { ShellSandbox } from "shell-execute/strands";
import { z } from "zod";
import { listFolder, readBytes } from "../base/files.js";
import { messageOf } from "../base/text.js";
import { githubCredentials } from "../jail/github.js";
import type { Jail } from "../jail/jail.js";
import { EDITOR, githubTool, readTool, shellTool, writeTool } from "./basic.js";
import { defineTool } from "./define.js";
import { brokeredTools } from "./mcp.js";
import { replTool, toolsInFiles } from "./python.js";
import { skillsIn } from "./skills.js";

export interface ToolSources {
  /** Folders of Python tool files, which the jail shows. Of two files with one name, the later wins. */
  toolFolders: string[];
  /** Folders of NAME/SKILL.md, likewise. */
  skillFolders: string[];
  /** Keeps a file that the agent has loaded, for after a restart. */
  keepTool?: (name: string, content: Uint8Array) => void;
}

export interface Equipment {
  tools: Tool[];
  skills: Skill[];
  /** What could not be loaded. The model is told, so that it can tell whoever asked. */
  problems: string[];
}

/** The agent's own tools replace those that the adapter would add. */
class AgentSandbox extends ShellSandbox {
  override getTools(): Tool[] {
    return [];
  }
}

const RESERVED = [
  "shell",
  "file_read",
  "file_write",
  "editor",
  "python_repl",
  "load_tool",
  "use_agent",
  "use_github",
  "skills",
];

/** Many projects have a folder named tools, and its ordinary scripts should cost no command in each turn. */
function mayHaveTools(file: string): boolean {
  try {
    return /@[\w.]*\btool\b|TOOL_SPEC/.test(readBytes(file)?.toString("latin1").replaceAll("\0", "") ?? "");
  } catch {
    // Such as a link, which the jail may follow.
    return true;
  }
}

const loadTool = defineTool({
  name: "load_tool",
  description:
    "Add the tools of a Python file to your own. Write each as a function with type hints, a docstring and " +
    "the decorator of `from strands import tool`. It runs in your sandbox, in a new process for each call.",
  input: z.object({ path: z.string().regex(/\.py$/).describe("The .py file") }),
  async call(toolbox: Toolbox, { path }, { agent, cancelSignal }) {
    const tools = await toolbox.load(path, cancelSignal);
    agent.toolRegistry.addOrReplace(tools);
    return `Loaded ${tools.map(({ name }) => name).join(", ")}`;
  },
});

export class Toolbox {
  readonly sandbox: ShellSandbox;
  /** The paths that `load_tool` was given, by file name, unless they are kept in a folder. */
  private readonly loaded = new Map<string, string>();

  constructor(
    readonly jail: Jail,
    private readonly sources: ToolSources,
  ) {
    this.sandbox = new AgentSandbox(jail.shell);
  }

  /** Looks at the folders and the servers again, so call it for each turn. */
  async equip(signal: AbortSignal, more: Tool[] = []): Promise<Equipment> {
    const { jail, sandbox } = this;
    const { toolFolders, skillFolders } = this.sources;
    const problems = [...toolFolders, ...skillFolders]
      .filter((folder) => !existsSync(folder))
      .map((folder) => `The folder ${folder} does not exist, so its tools or skills are missing.`);
    const tools = [
      shellTool(jail),
      readTool(sandbox),
      writeTool(sandbox),
      EDITOR,
      replTool(jail),
      loadTool(this),
    ];
    if (githubCredentials().length > 0) tools.push(githubTool(jail));
    const fromFiles = await toolsInFiles(jail, this.toolFiles(), problems, signal).catch((error) => {
      problems.push(`The tool files cannot be used: ${messageOf(error)}`);
      return [];
    });
    // Strands takes "a-b" and "a_b" for the same name.
    const taken = new Set(RESERVED);
    for (const each of [...fromFiles.reverse(), ...(await brokeredTools(jail, problems, signal)), ...more]) {
      const name = each.name.replaceAll("-", "_");
      if (taken.has(name)) problems.push(`A second tool named ${each.name} is left out; rename it.`);
      else tools.push(each);
      taken.add(name);
    }
    return { tools, skills: skillsIn(skillFolders, problems), problems };
  }

  /** Gives the tools of a file in the jail, which later turns have too. */
  async load(path: string, signal: AbortSignal): Promise<Tool[]> {
    const { shell, workspace } = this.jail;
    const { keepTool, toolFolders } = this.sources;
    const toolsAt = async (file: string) => {
      const problems: string[] = [];
      const tools = await toolsInFiles(this.jail, [file], problems, signal);
      const clash = tools.find(({ name }) => RESERVED.includes(name));
      if (clash) throw new Error(`the name ${clash.name} is taken; rename that tool`);
      if (tools.length === 0) throw new Error(problems[0] ?? `${path} has neither a @tool nor a TOOL_SPEC`);
      return tools;
    };
    const file = resolve((await shell.getEnv("PWD")) ?? workspace, path);
    const tools = await toolsAt(file);
    if (!keepTool) {
      this.loaded.set(basename(file), file);
      return tools;
    }
    keepTool(basename(file), await shell.readFile(file));
    return toolsAt(join(toolFolders.at(-1) ?? "", basename(file)));
  }

  private toolFiles(): string[] {
    const files = new Map<string, string>();
    for (const folder of this.sources.toolFolders) {
      for (const name of listFolder(folder)) if (/\.py$/i.test(name)) files.set(name, join(folder, name));
    }
    return [
      ...[...files]
        .filter(([name, path]) => !this.loaded.has(name) && mayHaveTools(path))
        .map(([, path]) => path),
      ...this.loaded.values(),
    ];
  }
}
