// The folder in which `shell-execute serve` and this program keep their sockets.

import fs from "node:fs";
import { join } from "node:path";
import { stateFolder } from "../base/locations.js";

export function serverFolder(): string {
  return join(stateFolder(), "server");
}

/** A socket's address may have 107 bytes, so the server's folder is named by a descriptor, which the caller closes. */
export function openServerFolder(): { descriptor: number; path: string } {
  const folder = serverFolder();
  const descriptor = fs.openSync(folder, fs.constants.O_RDONLY | fs.constants.O_DIRECTORY);
  const { uid, mode } = fs.fstatSync(descriptor);
  if (uid === process.geteuid?.() && (mode & 0o077) === 0)
    return { descriptor, path: `/proc/self/fd/${descriptor}` };
  fs.closeSync(descriptor);
  throw new Error(`${folder} must be this user's alone; run chmod 700 on it`);
}
