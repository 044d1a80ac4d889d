import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { ACCEPT, everyUserTest, hostTest, SERVE, sleeper, textOf, until } from "./support.mjs";

everyUserTest("a named shell has its own state, can be stopped, and outlasts the server", async (host) => {
  const first = await host.connect(SERVE);
  assert.match((await first.sh("pwd", { shell: "b" })).error, /call open_shell first/);
  await first.call("open_shell", { name: "b" });
  await first.sh("x=named", { shell: "b" });
  const long = sleeper();
  const running = first.sh(long.command, { shell: "b" });
  await long.started();
  assert.equal((await first.sh("echo [$x]")).output, "[]\n");
  const queued = first.sh("touch queued", { shell: "b" });
  await first.call("stop_shell", { name: "b" });
  assert.match((await queued).error, /no shell named "b" is open/);
  assert.equal((await running).signal, "SIGTERM");
  await long.gone();
  await first.client.close();

  const { call, sh } = await host.connect(SERVE);
  assert.deepEqual((await call("list_shells")).structuredContent.shells, [
    { name: "b", open: false, copy: false },
  ]);
  await call("open_shell", { name: "b" });
  assert.equal((await sh("echo $x", { shell: "b" })).output, "named\n");
  assert.equal((await sh("node -v", { shell: "b" })).refusal.code, "not-listed");
  assert.match(textOf(await call("open_shell", { name: "../b" })), /cannot name a session/);
});

hostTest("the model gets no shell that was used with other grants", async (host) => {
  const wide = ["--policy", host.policy('[env]\nSECRET = "hush-hush"\n')];
  const asPerson = (name) =>
    assert.equal(host.run(["shell", "--yes", "--session", name, ...wide], "echo $SECRET > ~/s\n").status, 0);
  asPerson("persons");
  fs.mkdirSync(join(host.top, "other"));
  for (const [name, args] of [
    ["wider", wide],
    ["elsewhere", ["--cwd", "../other"]],
    ["visited", []],
    ["ours", []],
  ]) {
    const { call, client } = await host.connect([...SERVE, ...args]);
    assert.ok(!(await call("open_shell", { name })).isError);
    await client.close();
  }
  asPerson("visited");

  const { call } = await host.connect(SERVE);
  for (const name of ["persons", "wider", "elsewhere", "visited"])
    assert.match(
      textOf(await call("open_shell", { name })),
      /used by a person, or with another workspace or policy/,
    );
  assert.equal(textOf(await call("list_shells")), "ours\tstopped\n");

  const handedOver = await host.connect([...SERVE, "--session", "persons"]);
  assert.equal((await handedOver.sh("cat ~/s")).output, "hush-hush\n");
});

hostTest("neither a new shell nor the background escapes a rule's history", async (host) => {
  const policy = host.policy(
    '[[rule]]\neffect = "forbid"\naction = "exec"\nprogram = "touch"\nlimit = { max = 1 }\n',
  );
  const { call, sh } = await host.connect([...SERVE, "--policy", policy]);
  assert.equal((await sh("touch first")).exitCode, 0);
  assert.equal((await sh("touch second", { background: true })).refusal.code, "rule");
  assert.match(textOf(await call("open_shell", { name: "fresh" })), /allows no further shell/);
  assert.deepEqual([host.has("first"), host.has("second")], [true, false]);
});

hostTest("only a person applies changes, even under --yes, and only those shown", async (host) => {
  const mute = await host.connect([...SERVE, "--copy"]);
  await mute.call("open_shell", { name: "c", copy: false });
  await mute.sh("echo new > b.txt", { shell: "c" });
  assert.match(textOf(await mute.call("diff", { shell: "c" })), /^\+new$/m);
  assert.match(textOf(await mute.call("apply", { shell: "c" })), /only a person.*session apply c/);
  await mute.client.close();

  let answer;
  const { call, sh } = await host.connect(SERVE, (form) => answer(form));
  assert.match(textOf(await call("diff")), /has no copy/);
  await call("open_shell", { name: "c" });
  for (const reply of [{ action: "decline" }, ACCEPT, { action: "accept", content: { apply: false } }]) {
    answer = () => reply;
    assert.equal((await call("apply", { shell: "c" })).structuredContent.refusal.code, "declined");
  }
  assert.ok(!host.has("b.txt"));

  answer = async ({ message }) => {
    assert.match(message, /^\+new$/m);
    await sh("echo unseen > c.txt", { shell: "c" });
    return { action: "accept", content: { apply: true } };
  };
  assert.deepEqual((await call("apply", { shell: "c" })).structuredContent.applied, [`${host.work}/b.txt`]);
  assert.deepEqual([host.read("b.txt"), host.has("c.txt")], ["new\n", false]);
  assert.deepEqual(
    host
      .audit()
      .filter((entry) => entry.command === "apply()")
      .map((entry) => `${entry.event} ${entry.approval}`),
    [...Array(4).fill("refused declined"), "start once", "end once"],
  );

  const { id } = host.audit().findLast((entry) => entry.command === "apply()");
  for (const shell of ["c", undefined]) assert.ok((await call("undo", { id, shell })).isError);
  assert.ok(host.has("b.txt"), "a model cannot take back what a person has applied");
  assert.equal(host.run(["undo", "--yes", id]).status, 0);
  assert.ok(!host.has("b.txt"));

  await sh("printf 'echo unseen #\\377' > c.txt", { shell: "c" });
  assert.match(textOf(await call("diff", { shell: "c" })), /the content of 1 file is not shown\n$/);
});

hostTest("unapplied work outlasts the client", async (host) => {
  const { client, sh } = await host.connect([...SERVE, "--copy"]);
  await sh("echo new > b.txt");
  await client.close();
  const [{ name }] = await until(() => {
    const { sessions } = JSON.parse(host.run(["session", "list", "--json"]).stdout);
    return sessions.every(({ running }) => !running) && sessions;
  });
  assert.equal(host.run(["session", "apply", name, "--yes"]).status, 0);
  assert.equal(host.read("b.txt"), "new\n");
});
