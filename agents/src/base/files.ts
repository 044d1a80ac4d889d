// File calls that follow no symbolic link. An agent's folder may come from a snapshot, or lie where a jailed
// command writes, and a link there must not make this program read or write another file of the host.
// Every path that is given here must be absolute and real, as `realPath` makes it.

import { randomUUID } from "node:crypto";
import fs from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { codeOf, decodeText, MIB, messageOf, tell } from "./text.js";

const { O_CREAT, O_DIRECTORY, O_EXCL, O_NOFOLLOW, O_NONBLOCK, O_RDONLY, O_WRONLY } = fs.constants;

export function withHome(path: string): string {
  return path.replace(/^~(?=\/|$)/, homedir);
}

/** The path without links, `~` or dots. Its end need not exist. */
export function realPath(given: string): string {
  const path = resolve(withHome(given));
  try {
    return fs.realpathSync(path);
  } catch {
    // Whatever is wrong with it shows when it is used, and so only to a caller who may use it.
    return join(realPath(dirname(path)), basename(path));
  }
}

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.replace(/\/?$/, "/"));
}

/** Whether the way to an existing file, with each link on it, enters one of the folders. */
export function passesThrough(path: string, folders: string[]): boolean {
  if (path === "/") return false;
  const parent = realPath(dirname(path));
  const step = join(parent, basename(path));
  if (folders.some((folder) => isWithin(step, folder)) || passesThrough(dirname(path), folders)) return true;
  return (
    fs.lstatSync(step).isSymbolicLink() && passesThrough(resolve(parent, fs.readlinkSync(step)), folders)
  );
}

export function unlessMissing<T>(act: () => T): T | undefined {
  try {
    return act();
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw error;
    return undefined;
  }
}

/** The look beforehand is only for speed: an exception takes ten times as long. */
function ifThere<T>(path: string, act: () => T): T | undefined {
  return fs.lstatSync(path, { throwIfNoEntry: false }) && unlessMissing(act);
}

function openFolder(folder: string): number {
  try {
    return fs.openSync(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  } catch (error) {
    // The system's error would make a link pass for a file, and callers skip files.
    if (codeOf(error) !== "ENOTDIR" || !fs.lstatSync(folder).isSymbolicLink()) throw error;
    throw new Error(`${folder} is a symbolic link, which is not followed; put the folder itself there`);
  }
}

/** Gives `act` a path to the open folder, which stays the same folder whatever is renamed meanwhile. */
export function inFolder<T>(folder: string, act: (opened: string) => T): T {
  const descriptor = openFolder(folder);
  const opened = `/proc/self/fd/${descriptor}`;
  try {
    if (fs.readlinkSync(opened) !== folder) {
      throw new Error(
        `${folder} goes through a symbolic link, which is not followed; put the folder itself there`,
      );
    }
    return act(opened);
  } catch (error) {
    if (error instanceof Error) error.message = error.message.replaceAll(opened, folder);
    throw error;
  } finally {
    fs.closeSync(descriptor);
  }
}

export function openFile(path: string, flags: number): number {
  try {
    // Without O_NONBLOCK, a FIFO in the file's place would hold up every agent.
    return inFolder(dirname(path), (folder) =>
      fs.openSync(join(folder, basename(path)), flags | O_NOFOLLOW | O_NONBLOCK, 0o600),
    );
  } catch (error) {
    if (codeOf(error) !== "ELOOP") throw error;
    throw new Error(`${path} is a symbolic link, which is not followed; put the file itself there`);
  }
}

/** Undefined if there is no such file. */
export function readBytes(path: string, most = MIB): Buffer | undefined {
  const descriptor = ifThere(path, () => openFile(path, O_RDONLY));
  if (descriptor === undefined) return undefined;
  try {
    const status = fs.fstatSync(descriptor);
    if (!status.isFile()) throw new Error(`${path} is not a regular file`);
    if (status.size > most) throw new Error(`${path} is larger than the limit of ${most / MIB} MiB`);
    return fs.readFileSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

export function readText(path: string, most = MIB): string | undefined {
  const bytes = readBytes(path, most);
  return bytes && decodeText(bytes, path);
}

const flushing = new Set<Promise<void>>();

/**
 * Replaces the file in one step. With "first", its content is on the disk before that. With "soon", the disk is
 * waited for on another thread, so that it holds up no other agent, and `flushed` tells when it is done.
 */
export function writeFile(
  path: string,
  content: string | Uint8Array,
  flush: "first" | "soon" | "never" = "first",
): void {
  inFolder(dirname(path), (folder) => {
    const draft = join(folder, `.${randomUUID()}.tmp`);
    const descriptor = fs.openSync(draft, O_WRONLY | O_CREAT | O_EXCL, 0o600);
    try {
      fs.writeFileSync(descriptor, content);
      if (flush === "first") fs.fdatasyncSync(descriptor);
      fs.renameSync(draft, join(folder, basename(path)));
    } catch (error) {
      fs.closeSync(descriptor);
      fs.rmSync(draft, { force: true });
      throw new Error(`cannot write ${path}: ${messageOf(error)}`);
    }
    if (flush !== "soon") return fs.closeSync(descriptor);
    const done = promisify(fs.fdatasync)(descriptor).finally(() => {
      flushing.delete(done);
      fs.closeSync(descriptor);
    });
    flushing.add(done);
    done.catch((error) => tell(`cannot flush ${path}: ${messageOf(error)}`));
  });
}

export async function flushed(): Promise<void> {
  await Promise.all(flushing);
}

export function removeFile(path: string): void {
  ifThere(path, () => inFolder(dirname(path), (folder) => fs.unlinkSync(join(folder, basename(path)))));
}

/** Sorted, without hidden names. Empty if there is no such folder. */
export function listFolder(path: string): string[] {
  const names = ifThere(path, () => inFolder(path, (folder) => fs.readdirSync(folder))) ?? [];
  return names.filter((name) => !name.startsWith(".")).sort();
}

export function makeFolder(path: string, mode = 0o700): void {
  if (ifThere(path, () => inFolder(path, () => true))) return;
  makeFolder(dirname(path));
  try {
    inFolder(dirname(path), (folder) => fs.mkdirSync(join(folder, basename(path)), mode));
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
    inFolder(path, () => {});
  }
}
