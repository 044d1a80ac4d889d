import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import {
  CallToolResultSchema,
  CreateTaskResultSchema,
  TaskStatusNotificationSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { ACCEPT, AWAIT_GO, everyUserTest, hostTest, SERVE, sleeper, textOf, until } from "./support.mjs";

async function connect(host, args = SERVE, answer = undefined) {
  const server = await host.connect(args, answer);
  const { client } = server;
  const { tasks } = client.experimental;
  const pushed = [];
  client.setNotificationHandler(TaskStatusNotificationSchema, ({ params }) => pushed.push(params));
  const start = async (command, options = {}, task = {}) => {
    const params = { name: "shell", arguments: { command }, task };
    return (await client.request({ method: "tools/call", params }, CreateTaskResultSchema, options)).task;
  };
  return { ...server, tasks, pushed, start, result: (id) => tasks.getTaskResult(id, CallToolResultSchema) };
}

everyUserTest("a call can be cancelled, which ends its process tree and keeps the shell", async (host) => {
  const { call, sh } = await host.connect(SERVE);
  const [job, child] = [sleeper(), sleeper()];
  await sh("x=1");
  const abort = new AbortController();
  const running = call(
    "shell",
    { command: `${job.command} & (${child.command}; :)` },
    { signal: abort.signal },
  );
  await Promise.all([job.started(), child.started()]);
  assert.match(textOf(await call("read_file", { file_path: "a.txt" })), /one/);
  abort.abort();
  await assert.rejects(running);
  await Promise.all([job.gone(), child.gone()]);
  assert.equal((await sh("echo $x")).output, "1\n");
});

hostTest("a long call and a task send progress", async (host) => {
  const { call, start, result } = await connect(host);
  const seen = [[], []];
  const [forCall, forTask] = seen.map((list) => ({ onprogress: (progress) => list.push(progress) }));
  const command = `echo step; ${AWAIT_GO}`;
  const { taskId } = await start(command, forTask);
  const running = call("shell", { command }, forCall);
  await until(() => seen.every((list) => list.length > 1 && list.at(-1).message === "step"));
  host.write("go", "");
  await Promise.all([running, result(taskId)]);
  for (const [first, second] of seen) assert.ok(first.progress < second.progress);
});

everyUserTest(
  "a task returns at once, holds up nothing, and its result outlasts the server",
  async (host) => {
    const { client, sh, start, tasks, pushed, result } = await connect(host);
    await sh("x=before; f() { echo $x; }; echo shared > /tmp/t");
    const { taskId, status, ttl } = await start(`${AWAIT_GO}; f; cat /tmp/t; x=task`, {}, { ttl: 3_600_000 });
    assert.deepEqual([status, ttl], ["working", 3_600_000]);
    const waiting = result(taskId);
    assert.equal((await sh("x=after; touch go")).exitCode, 0);
    assert.equal(textOf(await waiting), "before\nshared\n");
    await until(() => pushed.some((task) => task.taskId === taskId && task.status === "completed"));
    assert.equal((await sh("echo $x")).output, "after\n");
    await assert.rejects(tasks.cancelTask(taskId), { code: -32602 });
    await client.close();

    const later = await connect(host);
    assert.deepEqual(
      (await later.tasks.listTasks()).tasks.map((task) => [task.taskId, task.status]),
      [[taskId, "completed"]],
    );
    const again = await later.result(taskId);
    assert.equal(again.structuredContent.output, "before\nshared\n");
    assert.deepEqual(again._meta, { "io.modelcontextprotocol/related-task": { taskId } });
    const folder = join(host.state, "tasks", taskId);
    for (const name of [".", "..", ...fs.readdirSync(folder)])
      assert.equal(fs.statSync(join(folder, name)).mode & 0o77, 0);
  },
);

hostTest(
  "for a client that makes every call a task, the shell is stateful and asks as usual",
  async (host) => {
    const forms = [];
    const { client, pushed } = await connect(host, ["mcp"], (form) => {
      forms.push(form);
      return ACCEPT;
    });
    const run = async (command) => {
      const messages = [];
      for await (const message of client.experimental.tasks.callToolStream({
        name: "shell",
        arguments: { command },
      }))
        messages.push(message);
      assert.equal(messages[0].type, "taskCreated");
      return { taskId: messages[0].task.taskId, ...messages.at(-1) };
    };
    const { taskId } = await run("cd /tmp; x=1; y=2");
    assert.deepEqual(forms[0]._meta, { "io.modelcontextprotocol/related-task": { taskId } });
    assert.equal(pushed[0].status, "input_required");
    await run("unset y");
    assert.equal(textOf((await run("echo $PWD $x $y")).result), "/tmp 1\n");
    await run(`trap 'echo $x > ${host.work}/tidied' EXIT; x=3`);
    assert.equal(host.read("tidied"), "3\n");
    assert.equal(textOf((await run("echo $x")).result), "3\n");
  },
);

hostTest("a refused task has failed, and a cancelled one is ended", async (host) => {
  const { client, start, tasks, result } = await connect(host);
  const refused = await start("rm a.txt");
  assert.equal((await result(refused.taskId)).isError, true);
  const { status, statusMessage } = await tasks.getTask(refused.taskId);
  assert.equal(status, "failed");
  assert.match(statusMessage, /call the tool remove_file/);

  const long = sleeper();
  const { taskId } = await start(long.command);
  await long.started();
  assert.equal((await tasks.cancelTask(taskId)).status, "cancelled");
  await long.gone();
  await assert.rejects(result(taskId), /cancelled/);
  for (const id of ["0".repeat(32), "../sessions"]) await assert.rejects(tasks.getTask(id), { code: -32602 });
  const params = { name: "list_shells", task: {} };
  await assert.rejects(client.request({ method: "tools/call", params }, CreateTaskResultSchema), {
    code: -32601,
  });
});

hostTest("another server sees a task working, and cut short only once its server is gone", async (host) => {
  const other = await connect(host);
  for (const signal of ["SIGKILL", "SIGTERM"]) {
    const owner = await connect(host);
    const long = sleeper();
    const { taskId } = await owner.start(`echo begun; ${long.command}`);
    await until(async () => textOf(await other.call("task_output", { task_id: taskId })) === "begun\n");
    await other.result((await other.start("true")).taskId);
    assert.equal((await other.tasks.getTask(taskId)).status, "working");
    await assert.rejects(other.tasks.cancelTask(taskId), /another server/);
    const waiting = assert.rejects(other.result(taskId), /cut short/);
    process.kill(owner.client.transport.pid, signal);
    await Promise.all([waiting, long.gone()]);
    assert.equal((await other.tasks.getTask(taskId)).status, "failed");
  }
});

hostTest("without tasks, background and task_output do the same", async (host) => {
  const { call, sh } = await host.connect([...SERVE, "--max-output", "6"]);
  const read = async (task_id, more) => (await call("task_output", { task_id, ...more })).structuredContent;
  const { taskId } = await sh(`echo one; ${AWAIT_GO}; echo ééé-long >&2; cd /tmp; false`, {
    background: true,
  });
  await until(async () => (await read(taskId)).output === "one\n");
  assert.equal((await read(taskId, { wait_ms: 1 })).status, "working");
  host.write("go", "");
  const end = await read(taskId, { offset: 4, wait_ms: 50_000 });
  assert.deepEqual(
    [end.status, end.output, end.truncated, end.result.exitCode],
    ["completed", "ééé-lo", true, 1],
  );
  assert.equal((await read(taskId, { offset: end.nextOffset })).output, "ng\n");
  assert.equal((await sh("test -e a.txt")).exitCode, 0);

  const long = sleeper();
  const ids = [];
  for (let i = 0; i < 16; i++) ids.push((await sh(long.command, { background: true })).taskId);
  assert.match((await sh("true", { background: true })).error, /16 tasks are running/);
  await long.started();
  for (const task_id of ids)
    assert.equal(textOf(await call("cancel_task", { task_id })), "status: cancelled\n");
  await long.gone();
});

hostTest("a background task ends with its EXIT trap", async (host) => {
  const { call, sh } = await host.connect(SERVE);
  const { taskId } = await sh("trap 'echo bye' EXIT; echo hello", { background: true });
  const read = async () => (await call("task_output", { task_id: taskId })).structuredContent;
  await until(async () => (await read()).status === "completed");
  assert.equal((await read()).output, "hello\nbye\n");
});

hostTest("stored tasks keep opening, expire, and are bounded in number", async (host) => {
  const store = join(host.state, "tasks");
  const put = (number, changes) => {
    const id = `${number}`.padStart(32, "0");
    fs.cpSync(new URL("fixtures/task-v1", import.meta.url), join(store, id), { recursive: true });
    const record = join(store, id, "task.json");
    if (changes)
      fs.writeFileSync(record, JSON.stringify({ ...JSON.parse(fs.readFileSync(record)), ...changes }));
    return id;
  };
  const [kept, expired, newer] = [put(1), put(2, { ttlMs: 1 }), put(3, { v: 2 })];
  const { call, tasks, start, result } = await connect(host);
  assert.equal((await result(kept)).structuredContent.output, "hello\n");
  assert.equal(textOf(await call("task_output", { task_id: kept })), "hello\n");
  await assert.rejects(tasks.getTask(expired), /expired/);
  await assert.rejects(tasks.getTask(newer), /later version/);
  assert.deepEqual((await tasks.listTasks()).tasks, [], "they are another workspace's");

  for (let number = 4; number < 210; number++) put(number, { updatedAt: Date.now() });
  await result((await start("true")).taskId);
  const left = fs.readdirSync(store);
  assert.deepEqual(
    [left.length, ...[kept, expired, newer].map((id) => left.includes(id))],
    [200, false, false, true],
  );
});
