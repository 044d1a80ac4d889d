// Temporary folders that no jail sees.

import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { makeFolder } from "./files.js";
import { stateFolder } from "./locations.js";
import { runProgram } from "./programs.js";

/** Also where a folder denies its owner access, as Go's module cache does. */
export async function removeTree(path: string): Promise<void> {
  await runProgram("rm", ["-rf", "--", path]).catch(async () => {
    await runProgram("chmod", ["-R", "u+rwX", "--", path]);
    await runProgram("rm", ["-rf", "--", path]);
  });
}

/** A private folder for the time of `use`. It is not in /tmp, which may be too small for a workspace. */
export async function withScratch<T>(use: (folder: string) => Promise<T>): Promise<T> {
  const parent = join(stateFolder(), "agents/scratch");
  makeFolder(parent);
  const folder = mkdtempSync(`${parent}/`);
  try {
    return await use(folder);
  } finally {
    await removeTree(folder);
  }
}
