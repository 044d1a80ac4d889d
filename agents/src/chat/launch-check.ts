// The terminal agent starts its servers outside the jail, so none may run what a command can change. The core
// makes that check for a brokered server, and `policy show` gives its findings without starting anything.

import { join } from "node:path";
import { writeFile } from "../base/files.js";
import { withScratch } from "../base/scratch.js";
import { type Policy, policyFacts } from "../jail/policy.js";
import type { Program } from "./server-config.js";

/** Rejects with the reason, if the program must not be started. */
export async function checkLaunch(program: Program, policy: Policy, workspace: string): Promise<void> {
  // The values travel in variables, so that no secret is written to the disk, and none is expanded twice.
  const variables = { ...process.env };
  let count = 0;
  const passed = (value: string) => {
    variables[`CHECKED_${++count}`] = value;
    return `\${CHECKED_${count}:-}`;
  };
  // The core would drop a writable folder from PATH, and we would not. In any other variable it refuses one.
  const env = Object.entries({ ...program.env, SEARCH_PATH_OF_CHAT: program.env.PATH ?? "" });
  const entry = {
    command: passed(program.command),
    args: program.args.map(passed),
    env: Object.fromEntries(env.map(([name, value]) => [name, passed(value)])),
    cwd: passed(program.cwd),
    data: program.data.map(passed),
  };
  const { warnings } = await withScratch((folder) => {
    const file = join(folder, "mcp.json");
    writeFile(file, JSON.stringify({ mcpServers: { "checked-for-chat": entry } }), "never");
    return policyFacts(policy.config.policy, file, workspace, variables);
  });
  const finding = warnings.find((each) => each.includes('"checked-for-chat"'));
  if (finding)
    throw new Error(
      finding
        .replace(/^.*?: /, "")
        .replace(entry.command, () => program.command)
        .replace("SEARCH_PATH_OF_CHAT", "PATH"),
    );
}
