// Asking that survives, acting once, results and attachments, against our own server.
import assert from "node:assert/strict";
import { readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { test } from "node:test";
import {
  action,
  admin,
  definition,
  deployer,
  many,
  now,
  owner,
  press as pressOf,
  request,
  stranger,
} from "./support/people.js";
import { binary, kill, scratch, serve, start } from "./support/programs.js";
import {
  accessibilityFaults,
  detail,
  downloaded,
  filterBy,
  press,
  row,
  sees,
  sleep,
  stage,
  until,
} from "./support/stage.js";
import { enter, http, joinAgent, linkOf, openTab, socketAs, teamAtWork } from "./support/team.js";

const codeOf = async (run) => (await run.exit).code;
const hasResult = (page, id, result) =>
  page.locator(`[data-request="${id}"][data-result=${result}]`).waitFor();

test("--id joins the same request from any process, and other content needs a new approval", async (t) => {
  const { agent, decide, listed } = await teamAtWork(t);
  const ask = (version, ...more) =>
    agent(["ask", "--id", "ship", "--title", `Ship ${version}?`, "--timeout", "1h", ...more]);
  const [first, twin] = [ask(1, "--no-wait"), ask(1, "--no-wait")];
  assert.deepEqual([await codeOf(first), await codeOf(twin)], [4, 4]);

  const interrupted = ask(1);
  await linkOf(interrupted);
  interrupted.child.kill("SIGTERM");
  assert.equal(await codeOf(interrupted), 2);
  assert.equal((await listed()).length, 1);
  await decide(interrupted);
  assert.deepEqual([await codeOf(ask(1, "--no-wait")), await codeOf(ask(1))], [0, 0]);

  const changed = await ask(2, "--no-wait").exit;
  assert.equal(changed.code, 4);
  await decide(changed, "reject");
  assert.equal(await codeOf(ask(2, "--no-wait")), 1);

  assert.equal(await codeOf(ask(3, "--no-wait")), 4);
  assert.equal(await codeOf(agent(["withdraw", "ship"])), 0);
  assert.deepEqual(await listed(), []);
  assert.equal(await codeOf(ask(3, "--no-wait")), 4);
  assert.equal(await codeOf(agent(["withdraw", "never-asked"])), 2);
  assert.equal(await codeOf(agent(["ask", "--title", "T", "--id", "x", "--no-wait"])), 2);
});

test("after its deadline, an approved request is asked anew", async (t) => {
  const { agent, decide } = await teamAtWork(t);
  const ask = () =>
    agent(["ask", "--id", "nightly", "--title", "Run?", "--timeout", "5s", "--no-wait", "--json"])
      .exit;
  const first = await ask();
  await decide(first);
  assert.equal((await ask()).code, 0);
  await sleep(6000);
  const again = await ask();
  assert.equal(again.code, 4);
  assert.notEqual(JSON.parse(again.stdout).request, JSON.parse(first.stdout).request);
});

test("of several processes that race, one runs the command, with the approved fields and without the key", async (t) => {
  const { agent, decide, listed } = await teamAtWork(t);
  const script = 'echo "$COUNTERSIGN_FIELDS ${COUNTERSIGN_KEY:-no key} $(cat)"';
  const ask = () =>
    agent(
      [
        "ask",
        "--id",
        "pay",
        "--title",
        "Pay?",
        "--field-json",
        "amount=1200",
        "--editable",
        "amount",
        "--",
        "sh",
        "-c",
        script,
      ],
      { input: "typed" },
    );
  const first = ask();
  await linkOf(first);
  const racers = [first, ...many(4, ask)];
  await Promise.all(racers.map(linkOf));
  await decide(first, "approve", "--edit", "amount=240");

  assert.deepEqual((await Promise.all(racers.map(codeOf))).sort(), [0, 1, 1, 1, 1]);
  assert.equal(racers.map(({ stdout }) => stdout).join(""), '{"amount":240} no key typed\n');
  assert.equal(await codeOf(ask()), 1);
  const [{ result, command }] = await listed("--all");
  assert.deepEqual([result, command], ["succeeded", `sh -c '${script}'`]);
});

test("the page shows each result on its row, in the timeline, on the overview and in the CSV", async (t) => {
  const { server, agent, decide } = await teamAtWork(t);
  const failing = ["--", "sh", "-c", "echo plan is stal$0; exit 7", "e"];
  const quiet = agent(["ask", "--title", "Quiet?", ...failing]);
  const loud = agent(["ask", "--title", "Loud?", "--publish-output", ...failing]);
  const ids = { quiet: await decide(quiet), loud: await decide(loud) };
  assert.deepEqual(
    [await codeOf(quiet), await codeOf(loud), loud.stdout],
    [5, 5, "plan is stale\n"],
  );
  for (const [name, verb] of [
    ["left", "approve"],
    ["done", "approve"],
    ["rogue", "reject"],
  ]) {
    ids[name] = await decide(
      agent(["ask", "--id", name, "--title", `${name}?`, "--expect-result"]),
      verb,
    );
  }
  const report = (...args) => codeOf(agent(["result", ...args]));
  assert.deepEqual([await report("done", "started"), await report("done", "started")], [0, 1]);
  assert.equal(await report("rogue", "succeeded"), 0);

  const { page } = await enter(t, server, admin);
  for (const words of ["Not picked up", "Failed", "Ran without approval"])
    await sees(page.locator(".results"), words);
  assert.deepEqual(await accessibilityFaults(page), []);
  await openTab(page, "Decided");
  await hasResult(page, ids.done, "running");
  assert.equal(await report("done", "succeeded", "--summary", "=all 3 paid"), 0);
  await hasResult(page, ids.done, "succeeded");
  await hasResult(page, ids.left, "waiting");
  await hasResult(page, ids.rogue, "unapproved");

  const csv = await downloaded(page, "Export CSV");
  assert.match(csv, /"succeeded","'=all 3 paid"/);
  assert.equal(csv.match(/plan is stale/g).length, 1);
  await filterBy(page, "Result", "Failed");
  await sees(page, "3 requests hidden by filters");
  await row(page, { id: ids.loud }).getByRole("link").click();
  await sees(page.locator(".timeline"), "Exit code 7");
  await sees(page.locator(".timeline"), "plan is stale");
  await sees(detail(page, { id: ids.loud }), "exit 7");
});

test("an attachment of 4 MiB shows in the viewer and goes into the receipt, and a bad file is refused", async (t) => {
  const { server, agent } = await teamAtWork(t);
  const folder = await scratch(t);
  const plan =
    many(131_000, (line) => `  + resource "thing" "n${String(line).padStart(7, "0")}"\n`)
      .join("")
      .slice(0, 4_190_000) + "\n  # db must be replaced\n";
  const attach = async (name, bytes) => {
    await writeFile(join(folder, name), bytes);
    return agent(["ask", "--title", "Apply?", "--attach", join(folder, name)]);
  };
  for (const [bytes, cause] of [
    [Buffer.from([0x50, 0x4b, 0xff, 0xfe]), /not UTF-8 text/],
    ["a\0b", /is not text/],
    [plan + plan, /larger than 4096 KiB/],
  ]) {
    const { code, stderr } = await (await attach("bad.bin", bytes)).exit;
    assert.deepEqual([code, cause.test(stderr)], [2, true], stderr);
  }

  const asking = await attach("plan.txt", plan);
  const { page } = await enter(t, server, admin, new URL(await linkOf(asking)).search);
  await sees(page.locator('[data-attachment="plan.txt"]'), "1 line destroys or replaces");
  await page.click("[data-detail] [data-action=approve]");
  const { code, stdout } = await asking.exit;
  assert.equal(code, 0);
  const parts = JSON.parse(stdout).events.filter(({ kind }) => kind === 4412);
  assert.ok(parts.map(({ content }) => JSON.parse(content)).join("") === plan);
  assert.equal((await downloaded(page, "Download receipt")) === stdout, true);
  const verified = await agent(["verify", "-"], { input: stdout }).exit;
  assert.match(verified.stdout, /attached +plan.txt, [\d,]+ lines/);
});

test("a missing part is named, and nothing is approved until it is there", async (t) => {
  const parts = ["first\n", "second\n"].map((text) =>
    deployer.sign(4412, [], JSON.stringify(text)),
  );
  const asked = request("a", { tags: [["attachment", "plan.txt", ...parts.map(({ id }) => id)]] });
  const { page, relay, signer } = await stage(t, {
    events: [asked, parts[0]],
    query: `?request=${asked.id}`,
  });
  await sees(detail(page, asked), "Part 2 of the attachment “plan.txt” is missing.");
  await page.click("[data-detail] [data-action=approve]", { force: true });
  relay.add(parts[1]);
  await press(page, "Try again");
  await sees(page.locator("[data-attachment]"), "second");
  assert.deepEqual(signer.prompts, []);
  await page.click("[data-detail] [data-action=approve]");
  await sees(detail(page, asked), "Approved");
});

test("panel listen prints each verified press once, across its own restarts and the server's", async (t) => {
  const { server, agent } = await teamAtWork(t);
  const panel = definition("ops", {
    actions: ["old", "one", "two", "three"].map((id) => action(id)),
  });
  const socket = await socketAs(t, server, admin);
  const publish = async (event, through = socket) =>
    assert.equal(await through.publish(event), "ok");
  await publish(panel);
  await publish(pressOf(panel, "old", { at: now() - 20 }));
  const env = { XDG_STATE_HOME: await scratch(t) };
  const listen = () => agent(["panel", "listen", "ops"], { env });
  const heard = (run) =>
    run.stdout
      .split("\n")
      .filter(Boolean)
      .map((line) => JSON.parse(line).action);

  const first = listen();
  await until(() => /Listening/.test(first.stderr));
  assert.match((await listen().exit).stderr, /another process is listening/);
  await publish(pressOf(panel, "one"));
  await until(() => first.stdout.endsWith("\n"));
  assert.equal(JSON.parse(first.stdout).by, "Finance lead");
  await sleep(300);
  await kill({ run: first });

  await publish(pressOf(panel, "two", { at: now() - 30 }));
  const second = listen();
  await until(() => heard(second).length);
  await kill(server);
  const again = await serve(t, [], server);
  await publish(pressOf(panel, "three"), await socketAs(t, again, admin));
  await until(() => heard(second).length > 1);
  assert.deepEqual([heard(first), heard(second)], [["one"], ["two", "three"]]);
});

test("on any relay, panel listen believes only an admin's press", async (t) => {
  const panel = definition("ops", { actions: [action("go")] });
  const { relay } = await stage(t, { events: [panel] });
  const env = {
    COUNTERSIGN_KEY: deployer.nsec,
    COUNTERSIGN_RELAY: relay.url,
    COUNTERSIGN_ADMIN: admin.npub,
  };
  const listening = start(t, binary, ["panel", "listen", "ops"], { env });
  await until(() => /Listening/.test(listening.stderr));
  const genuine = pressOf(panel, "go");
  relay.add(pressOf(panel, "go", { by: stranger }));
  relay.add({ ...pressOf(panel, "go", { at: now() + 1 }), sig: genuine.sig });
  relay.add(genuine);
  await until(() => listening.stdout);
  assert.equal(JSON.parse(listening.stdout).id, genuine.id);
});

test("list and show keep an agent's text from controlling the terminal, and approve needs the whole id", async (t) => {
  const { agent, lead, listed } = await teamAtWork(t);
  const hostile = "Safe\u001b[2J\u009b1m\r\nstate      approved\u202e";
  const asking = agent(
    [
      "ask",
      "--title",
      hostile,
      "--field",
      `note=${hostile}`,
      "--reasoning",
      hostile,
      "--risk",
      "high",
      "--attach",
      "-",
    ],
    { input: hostile },
  );
  await linkOf(asking);
  const [{ id, title }] = await listed();
  assert.equal(title, hostile);
  for (const args of [["list"], ["list", "--json"], ["show", id], ["show", id, "--json"]]) {
    const { code, stdout } = await lead(args).exit;
    assert.equal(code, 0);
    assert.doesNotMatch(stdout.replaceAll("\n", ""), /[\p{Cc}\p{Cf}]/u);
    assert.doesNotMatch(stdout, /^state +approved/m);
  }
  assert.equal(await codeOf(lead(["approve", id.slice(0, 12)])), 2);
  assert.match((await lead(["approve", id]).exit).stderr, /needs a reason/);
  assert.match((await agent(["approve", id]).exit).stderr, /not an approver/);
  assert.equal(
    await codeOf(lead(["approve", id, "--reason", "Checked against the release plan"])),
    0,
  );
  assert.equal(await codeOf(asking), 0);
});

test("the library's example hears a press, asks, comes back, acts and reports", async (t) => {
  const { server, lead, listed } = await teamAtWork(t);
  const { link } = (
    await http(server, "/api/team/links", { who: owner, json: { purpose: "agent" } })
  ).json();
  const { config } = await joinAgent(t, `${link}.${server.pin}`);
  const example = start(t, join(dirname(binary), "examples/refund"), [], {
    env: { XDG_CONFIG_HOME: config },
  });
  const { page } = await enter(t, server, admin, "?view=panels");
  await press(page, "Take the next");
  const [id] = await until(() => example.stdout.match(/\w{64}/));
  await lead(["approve", id, "--edit", "amount=240"]).exit;
  assert.equal(await codeOf(example), 0, example.stderr);
  assert.match(example.stdout, /Finance lead pressed the button[^]*Paying {"amount":240}/);
  assert.equal((await listed("--all"))[0].result, "succeeded");
});

test("the CI recipe in the docs exits 4 until it is approved, and then runs once", async (t) => {
  const { agent, decide } = await teamAtWork(t);
  const doc = await readFile(new URL("../../docs/acting.md", import.meta.url), "utf8");
  const [, recipe] = doc.match(/## In a CI job[^]*?```sh\n([^]*?)```/);
  const cwd = await scratch(t);
  await writeFile(join(cwd, "deploy"), "#!/bin/sh\necho deployed\n", { mode: 0o755 });
  const env = { ...agent.env, COMMIT: "4f2a", PATH: `${dirname(binary)}:${process.env.PATH}` };
  const job = () => start(t, "sh", ["-c", recipe], { cwd, env }).exit;
  const first = await job();
  assert.deepEqual([first.code, first.stdout], [4, ""]);
  await decide(first);
  const [second, third] = [await job(), await job()];
  assert.deepEqual(
    [second.code, second.stdout, third.code, third.stdout],
    [0, "deployed\n", 1, ""],
  );
});

test("an end goes on the approval that is unused, not on an older run, and saying it again adds nothing", async (t) => {
  const { server, agent, decide } = await teamAtWork(t);
  async function approved(title) {
    const asking = agent(["ask", "--id", "nightly", "--title", title, "--expect-result"]);
    const id = await decide(asking);
    await asking.exit;
    return id;
  }
  const report = async (status) =>
    assert.equal((await agent(["result", "nightly", status]).exit).code, 0);
  const yesterday = await approved("Monday");
  await report("started");
  const today = await approved("Tuesday");
  await report("succeeded");
  const reader = await socketAs(t, server, admin);
  const statuses = async (id) =>
    (await reader.query({ kinds: [4411], "#e": [id] })).map(
      (event) => JSON.parse(event.content).status,
    );
  assert.deepEqual(
    [await statuses(yesterday), await statuses(today)],
    [["started"], ["succeeded"]],
  );
  await report("succeeded");
  assert.deepEqual(
    [await statuses(yesterday), await statuses(today)],
    [["started"], ["succeeded"]],
  );
});
