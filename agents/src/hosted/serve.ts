// `serve`: hosts agents, answers the console's routes for them, and runs `shell-execute serve` for all the rest.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, type Server } from "node:http";
import { join } from "node:path";
import { MODEL_OPTIONS, parseCommand } from "../base/arguments.js";
import { makeFolder, removeFile } from "../base/files.js";
import { Lock } from "../base/lock.js";
import { coreProgram } from "../base/programs.js";
import { END_SIGNALS } from "../base/signals.js";
import { answerRequest } from "./console-routes.js";
import { openServerFolder, serverFolder } from "./server-folder.js";
import { Service } from "./service.js";

/** All but the options that only this program knows. */
function wordsForServer(args: string[]): string[] {
  const own = Object.keys(MODEL_OPTIONS).map((name) => `--${name}`);
  return args.filter(
    (word, index) => !own.includes(word.split("=")[0] ?? "") && !own.includes(args[index - 1] ?? ""),
  );
}

async function listen(service: Service): Promise<Server> {
  removeFile(join(serverFolder(), "agents.sock"));
  const server = createServer((request, response) => void answerRequest(service, request, response));
  await once(server.listen(join(openServerFolder().path, "agents.sock")), "listening");
  return server;
}

export async function main(args: string[]): Promise<number> {
  const { values } = parseCommand("serve", args);
  makeFolder(serverFolder());
  if (!(await Lock.take(join(serverFolder(), "agents.lock"), 2))) {
    throw new Error("shell-execute-agents serve is running already for this user; use that one, or end it");
  }
  const routes = await listen(await Service.start(values));

  // With setpriv, the kernel ends the server if this process is killed, so that its port is free for the next start.
  const words = ["--pdeathsig", "TERM", coreProgram(), "serve", ...wordsForServer(args)];
  const server = spawn("/usr/bin/setpriv", words, { stdio: "inherit" });
  for (const signal of END_SIGNALS) process.on(signal, () => server.kill("SIGTERM"));
  const [status] = await once(server, "exit");
  routes.close();
  // A turn that is running stays in its queue, and the next process goes on with it.
  return status ?? 1;
}
