import assert from "node:assert/strict";
import { test } from "node:test";
import { modelVariables, plan, shell, startModel } from "../agents/model.mjs";
import { button, confirm, eventually, Machine, question, ROOT, shownDiff } from "./support.mjs";

test("an agent is started, answered, undone and read on the page", async (t) => {
  const model = await startModel();
  const machine = new Machine(t);
  t.after(() => model.stop());
  await machine.serve([], {
    program: [process.execPath, `${ROOT}/agents/dist/main.js`],
    env: modelVariables(model.url),
  });
  const page = await machine.open("/agents");
  await page.getByText("No answers yet").waitFor();
  await page.getByRole("link", { name: "New agent" }).click();
  await page.getByLabel("Name").fill("writer");
  await page
    .getByLabel("First message")
    .fill(plan(shell("echo draft > notes.txt"), shell("echo hi | basenc --base16")));
  await button(page, "Start").click();

  const chat = page.getByRole("log", { name: "Chat" });
  await question(chat, "basenc").waitFor();
  await eventually(() => shownDiff(chat), { "notes.txt": ["+draft"] });

  // Answered from another page, so that the agent's reply arrives unread.
  const sections = page.getByRole("navigation", { name: "Sections" });
  await sections.getByRole("link", { name: "Approvals" }).click();
  await page.getByRole("heading", { name: "Approvals" }).waitFor();
  await button(question(page, "basenc"), "Allow once").click();
  await sections.getByRole("link", { name: "Agents" }).click();
  await page.getByText("1 unread").waitFor();
  await page.getByRole("list", { name: "Answers" }).getByText("Done:").click();
  await chat
    .getByText(/^Done:.*68690A/s)
    .first()
    .waitFor();
  await page.getByText("1 unread").waitFor({ state: "detached" });

  const notes = "../.local/share/shell-execute-agents/agents/writer/workspace/notes.txt";
  assert.equal(machine.read(notes), "draft\n");
  await page.reload();
  await confirm(page, button(chat, "Undo"), "Undo");
  await chat.getByText("Restored 1 path").waitFor();
  assert.equal(machine.read(notes), undefined);

  await page.getByLabel("Message").fill("<b>thanks</b>");
  await page.keyboard.press("Enter");
  await chat.getByText("Heard: <b>thanks</b>").first().waitFor();
  await eventually(() => page.getByLabel("Message").inputValue(), "");
  await button(page, "Stop").click();
  await page.getByRole("heading", { name: "writer stopped" }).waitFor();

  machine.write(notes.replace("workspace/notes.txt", ".agent/settings.json"), "{");
  await chat.getByText(/cannot use .*settings\.json .*repair it/).waitFor();
});
