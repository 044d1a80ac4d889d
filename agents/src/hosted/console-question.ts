// Puts a question to the person at the console, over the socket that approvals/console_client.h describes.

import { randomBytes } from "node:crypto";
import fs from "node:fs";
import { connect } from "node:net";
import { endianness } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { escapeForDisplay } from "../base/text.js";
import type { AskPerson } from "./access.js";
import { openServerFolder } from "./server-folder.js";

const HEADER_BYTES = 8;

/** The frame's length, the text's length, and the text. */
function frameOf(text: string): Buffer {
  const body = Buffer.from(text);
  const header = Buffer.alloc(HEADER_BYTES);
  header[`writeUInt32${endianness()}`](body.length + 4, 0);
  header[`writeUInt32${endianness()}`](body.length, 4);
  return Buffer.concat([header, body]);
}

async function exchange(form: object): Promise<string> {
  const folder = openServerFolder();
  const socket = connect(join(folder.path, "questions.sock"));
  try {
    socket.write(frameOf(JSON.stringify(form)));
    return (await buffer(socket)).subarray(HEADER_BYTES).toString();
  } finally {
    socket.destroy();
    fs.closeSync(folder.descriptor);
  }
}

export const askInConsole: AskPerson = async ({ agent, shell, act, details }) => {
  const lines = escapeForDisplay(`The agent ${agent} is to ${act}:\n${details}`).split("\n");
  const form = {
    v: 1,
    attempt: randomBytes(8).toString("hex"),
    session: shell,
    cwd: "",
    lines,
    facts: [],
    offers: [],
  };
  const answer = await exchange(form).catch(() => "");
  if (answer === "")
    throw new Error("nobody can be asked, as the client shows no forms and no console is running");
  if (answer.startsWith("!")) throw new Error("nobody answered in the console");
  return answer === "once";
};
