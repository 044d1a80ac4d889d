// Where things are on the host.

import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import { fileURLToPath } from "node:url";
import { realPath } from "./files.js";

function xdgFolder(variable: string, usual: string): string {
  const value = process.env[variable] ?? "";
  return isAbsolute(value) ? value : join(homedir(), usual);
}

/** That of shell-execute, which no jail can write. */
export function stateFolder(): string {
  return realPath(join(xdgFolder("XDG_STATE_HOME", ".local/state"), "shell-execute"));
}

export function usersPolicyFile(): string {
  return join(xdgFolder("XDG_CONFIG_HOME", ".config"), "shell-execute/policy.toml");
}

export function pathInVariable(name: string): string | undefined {
  const value = process.env[name];
  return value ? realPath(value) : undefined;
}

/** The default is outside any project, so that every client and the console find the same agents. */
export function dataFolder(): string {
  return (
    pathInVariable("CONTAINERIZED_STRANDS_DATA_DIR") ??
    realPath(join(xdgFolder("XDG_DATA_HOME", ".local/share"), "shell-execute-agents"))
  );
}

const PACKAGE_FOLDER = realPath(fileURLToPath(new URL("../..", import.meta.url)));

/** The Python programs that run in each jail. */
export const PYTHON_FOLDER = join(PACKAGE_FOLDER, "python");
