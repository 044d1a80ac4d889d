#!/usr/bin/env node
// The program `shell-execute-agents`. Each command loads only its own code, as the models' clients take a second.

import { COMMANDS, type CommandName, helpText, UsageError } from "./base/arguments.js";
import { messageOf, tell } from "./base/text.js";
import { PACKAGE } from "./base/version.js";

const MODULES: Record<CommandName, () => Promise<{ main(args: string[]): Promise<number> }>> = {
  chat: () => import("./chat/main.js"),
  mcp: () => import("./hosted/relay.js"),
  serve: () => import("./hosted/serve.js"),
  run: () => import("./hosted/run.js"),
  snapshot: () => import("./transfer/snapshot.js"),
  restore: () => import("./transfer/restore.js"),
  pull: () => import("./transfer/pull.js"),
};

async function dispatch([word = "", ...args]: string[]): Promise<number> {
  const name = Object.hasOwn(COMMANDS, word) ? (word as CommandName) : undefined;
  if (word === "--version") {
    process.stdout.write(`${PACKAGE.name} ${PACKAGE.version}\n`);
    return 0;
  }
  if ([word, args[0]].some((each) => each === "--help" || each === "-h")) {
    process.stdout.write(helpText(name));
    return 0;
  }
  if (!name) throw new UsageError(`the command must be one of ${Object.keys(COMMANDS).join(", ")}`);
  return (await MODULES[name]()).main(args);
}

// The AWS SDK's notice about its own future versions is nothing that a user can act on.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";

// A reader that has left, such as `head`, is no reason to stop in the middle of a turn.
let isOutputLost = false;
process.stderr.on("error", () => {});
process.stdout.on("error", () => {
  isOutputLost = true;
});

const status = await dispatch(process.argv.slice(2)).catch((error) => {
  tell(messageOf(error) + (error instanceof UsageError ? "; see --help" : ""));
  return error instanceof UsageError ? 2 : 1;
});
await Promise.all(
  [process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write("", done))),
);
process.exit(status || (isOutputLost ? 1 : 0));
