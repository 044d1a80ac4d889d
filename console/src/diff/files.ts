// Joins a diff's lists of paths to the parts of its patch.

import { parsePatch } from "diff";
import type { Changes, Diff } from "../api-types";

export interface ChangedFile {
  /** As in the diff's lists. Unset for a part of the patch that could not be matched to one. */
  path?: string;
  name: string;
  kind?: "added" | "changed" | "deleted";
  /** Its parts of the patch. A file that has become a link has two. */
  patches: string[];
  /** Why the patch lacks it. */
  omitted?: string;
}

export function pathsOf({ added, changed, deleted }: Changes): string[] {
  return [...added, ...changed, ...deleted];
}

/** From the "diff --git" line alone, as the parser trims the spaces at the end of the other lines' names. */
function nameIn(patch: string): string {
  const header = patch.slice(0, patch.indexOf("\n") + 1);
  return parsePatch(header)[0]?.newFileName?.slice("b/".length) ?? header;
}

/**
 * The lists have paths as commands see them, and the patch has them from a folder of the host. This gives the
 * start that turns every name in the patch into a listed path, or the most names if the lists are cut short.
 * A looser match could show one file's content under the name of another.
 */
function commonStart(names: string[], paths: Set<string>, isTruncated: boolean): string | undefined {
  const [first] = names;
  if (first === undefined) return undefined;
  const starts = [...paths]
    .filter((path) => path.endsWith(`/${first}`))
    .map((path) => path.slice(0, -first.length));
  const matches = starts.map((start) => names.filter((name) => paths.has(start + name)).length);
  const needed = isTruncated ? Math.max(...matches) : names.length;
  const best = starts.filter((_, index) => matches[index] === needed);
  return best.length === 1 ? best[0] : undefined;
}

export function filesOf(diff: Diff, isTruncated: boolean): ChangedFile[] {
  const parts = diff.patch.split(/(?<=\n)(?=diff --git )/).filter((part) => part !== "");
  const patches = Map.groupBy(parts, nameIn);
  const omitted = new Map(diff.omitted?.map(({ path, message }) => [path, message]));
  const shown = new Set(pathsOf(diff).filter((path) => !omitted.has(path)));
  const start = commonStart([...patches.keys()], shown, isTruncated);

  const listed = new Map<string, ChangedFile>();
  for (const kind of ["added", "changed", "deleted"] as const) {
    for (const path of diff[kind]) {
      const name = start && path.startsWith(start) ? path.slice(start.length) : path;
      listed.set(path, { path, name, kind: listed.has(path) ? "changed" : kind, patches: [] });
    }
  }
  for (const [path, message] of omitted) {
    listed.set(path, { name: path, patches: [], ...listed.get(path), omitted: message });
  }
  const unmatched: ChangedFile[] = [];
  for (const [name, ofName] of patches) {
    const file = start === undefined ? undefined : listed.get(start + name);
    if (file) file.patches = ofName;
    else unmatched.push({ name, patches: ofName });
  }
  const sorted = [...listed.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
  // If nothing could be matched, the content comes before the bare list.
  return start === undefined ? [...unmatched, ...sorted] : [...sorted, ...unmatched];
}
