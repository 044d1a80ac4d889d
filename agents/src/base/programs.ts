// The host programs that this one runs.

import { execFile } from "node:child_process";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { MIB, messageOf } from "./text.js";

/** The command line of the bundled `shell-execute` package, so that it is of the same version as the jail. */
export function coreProgram(): string {
  const manifest = createRequire(import.meta.url).resolve("shell-execute/package.json");
  return join(dirname(manifest), "dist/native/shell-execute");
}

// npx puts the project's own programs first on the PATH, and a jailed command can write those.
export const SYSTEM_ENV = { PATH: "/usr/bin:/bin:/run/current-system/sw/bin" };

/** Rejects with the program's own complaint. */
export async function runProgram(
  program: string,
  words: string[],
  env: NodeJS.ProcessEnv = SYSTEM_ENV,
): Promise<{ stdout: string; stderr: string }> {
  try {
    return await promisify(execFile)(program, words, { env, maxBuffer: 64 * MIB });
  } catch (error) {
    const complaint = (error as { stderr?: string }).stderr?.trim().replace(/^shell-execute: /gm, "");
    throw new Error(complaint || messageOf(error));
  }
}
