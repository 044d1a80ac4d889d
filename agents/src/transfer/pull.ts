// `pull`: restores what a run of GitHub Actions has uploaded, whether an agent or the shell of our Action.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { parseCommand, required, UsageError } from "../base/arguments.js";
import { listFolder, makeFolder, realPath } from "../base/files.js";
import { runProgram } from "../base/programs.js";
import { withScratch } from "../base/scratch.js";
import { confirm } from "../base/terminal.js";
import { tell } from "../base/text.js";
import { type Artifact, Artifacts } from "./artifacts.js";
import { kindOfZip, mayWriteInto, mostMibOf, type RestoreOptions, restoreAgent } from "./restore.js";
import { restoreSession, sessionFolder } from "./session-files.js";
import { unzip } from "./zip.js";

async function keep(files: string[], path: string): Promise<void> {
  makeFolder(path);
  await runProgram("cp", ["--remove-destination", "-t", path, "--", ...files]);
}

/** The Action uploads a shell's snapshot and its audit log. */
async function restoreShell(
  artifact: Artifact,
  unpacked: string,
  path: string,
  options: RestoreOptions,
): Promise<void> {
  const name = `pulled-${artifact.name.replace(/[^\w.-]/g, "-").slice(0, 50)}`;
  if (!(await mayWriteInto(path, "Write the snapshot and the audit log there", options))) return;
  if (
    existsSync(sessionFolder(name)) &&
    !options.yes &&
    !(await confirm(`the session ${name} exists`, "Replace it"))
  )
    return;
  const [snapshot, log] = [join(unpacked, "snapshot.zip"), join(unpacked, "audit.jsonl")];
  await restoreSession(snapshot, name, mostMibOf(options));
  await keep([snapshot, log].filter(existsSync), path);
  tell(`restored the shell of that run; to see its changes: shell-execute session diff ${name}`);
}

export async function main(args: string[]): Promise<number> {
  const { values } = parseCommand("pull", args);
  const repository = required(values.repo, "repo");
  const { "run-id": runId, artifact: name } = values;
  if (!/^[\w-]+\/(?!\.\.?$)[\w.-]+$/.test(repository)) throw new UsageError("--repo must be OWNER/REPO");
  if (!runId && !name) throw new UsageError("--run-id or --artifact is required");
  if (runId && !/^\d+$/.test(runId)) throw new UsageError("--run-id must be a number");
  const mostMib = mostMibOf(values);
  const path = realPath(values["data-dir"] ?? "agent-data");
  const token = (values.token || process.env.GITHUB_TOKEN || process.env.GH_TOKEN)?.trim();
  // Otherwise fetch would refuse the header, and quote it in its error.
  if (token && !/^[!-~]+$/.test(token))
    throw new UsageError("the token has a space or a character that is not ASCII");

  const artifacts = new Artifacts(repository, token);
  const artifact = await artifacts.find(runId, name);
  await withScratch(async (scratch) => {
    const [download, unpacked] = [join(scratch, "artifact.zip"), join(scratch, "artifact")];
    await artifacts.download(artifact, download, mostMib);
    if ((await kindOfZip(download)) === "plain") return void (await restoreAgent(download, path, values));
    await unzip(download, unpacked, mostMib);
    const [snapshot, log] = [join(unpacked, "snapshot.zip"), join(unpacked, "audit.jsonl")];
    if (!existsSync(snapshot)) {
      const hint = listFolder(unpacked).includes("workspace")
        ? "; upload it with include-hidden-files: true"
        : "";
      throw new Error(`the artifact ${artifact.name} has neither a snapshot.zip nor an .agent/${hint}`);
    }
    if ((await kindOfZip(snapshot)) === "shell") return restoreShell(artifact, unpacked, path, values);
    if ((await restoreAgent(snapshot, path, values)) && existsSync(log)) await keep([log], path);
  });
  return 0;
}
