// `mcp`. A client ends its server when it quits, and that must not end the agents' work. So the server is a process
// of its own, which finishes the open messages and then exits. This one only passes its streams on.

import { fork } from "node:child_process";
import { parseCommand } from "../base/arguments.js";
import { END_SIGNALS } from "../base/signals.js";

export function main(args: string[]): Promise<number> {
  parseCommand("mcp", args);
  const server = fork(new URL("mcp-server.js", import.meta.url), args, { silent: true, detached: true });
  const { stdin, stdout, stderr } = server;
  if (!stdin || !stdout || !stderr) throw new Error("cannot start the server");
  stdin.on("error", () => {});
  process.stdin.pipe(stdin);
  stdout.pipe(process.stdout, { end: false });
  stderr.pipe(process.stderr, { end: false });

  return new Promise((resolve) => {
    const sayGoodbye = () => server.send("the client has left", () => {});
    process.stdin.once("end", sayGoodbye);
    for (const signal of END_SIGNALS) {
      process.once(signal, () => server.send("the client has left", () => resolve(0)));
    }
    // The last answers are in the pipe by then, and are passed on within this round of the event loop.
    server.on("message", (word) => word === "answered" && setImmediate(resolve, 0));
    server.once("close", (status) => resolve(status ?? 1));
  });
}
