// The commands for agents.
import assert from "node:assert/strict";
import { stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { test } from "node:test";
import {
  admin,
  admin2,
  decision,
  deployer,
  now,
  owner,
  request,
  stranger,
  tag,
} from "./support/people.js";
import { MockRelay, demandAuth } from "./support/mock-relay.js";
import { binary, countersign, freePort, scratch, serve, start } from "./support/programs.js";
import { content, sees, sleep, until, visit } from "./support/stage.js";

async function withRelay(t) {
  const relay = await MockRelay.start();
  t.after(() => relay.stop());
  const env = {
    COUNTERSIGN_KEY: ` ${Buffer.from(deployer.secret).toString("hex")}\n`,
    COUNTERSIGN_RELAY: relay.url,
    COUNTERSIGN_ADMIN: `${admin.key},${admin2.npub}`,
  };
  return { relay, env, run: (args, input) => countersign(t, args, { env, input }) };
}

test("ask believes nothing that a lying relay says, and waits through a reconnect", async (t) => {
  const { relay, run } = await withRelay(t);
  const asking = run(
    ["ask", "--title", "Pay?", "--fields", "-", "--field", "to=a=b", "--priority", "HIGH"],
    '{"amount": 1.10}',
  );
  const asked = await until(() => relay.published[0]);
  assert.match(asked.content, /"fields":\{"amount":1\.10,"to":"a=b"\}/);
  assert.deepEqual(
    [tag(asked, "priority"), tag(asked, "deadline") - asked.created_at],
    ["high", 600],
  );
  const forged = { ...decision(asked, "approve", { by: stranger }), pubkey: admin.key };
  const lies = [
    forged,
    decision(asked, "approve", { by: stranger }),
    decision(request(tag(asked, "d")), "approve"),
    decision(asked, "approve", { outcome: "reject" }),
  ];
  for (const { send, subscriptions } of relay.clients)
    for (const id of subscriptions.keys()) lies.forEach((lie) => send("EVENT", id, lie));
  await sleep(500);
  relay.goDown();
  relay.add(decision(asked, "reject", { by: admin, at: now() - 1 }), decision(asked, "approve"));
  relay.down = false;
  assert.equal((await asking.exit).code, 1);
  assert.match(asking.stderr, /^reject by/m);
});

test("ask signs in again however often a relay drops it", async (t) => {
  const { relay, run } = await withRelay(t);
  demandAuth(relay, "REQ");
  const asking = run(["ask", "--title", "T", "--timeout", "30s"]);
  for (let drop = 0; drop < 3; drop++) {
    const client = await until(() => [...relay.clients].find(({ known }) => known));
    client.known = false;
    client.socket.terminate();
  }
  relay.add(decision(relay.published[0], "approve"));
  assert.equal((await asking.exit).code, 0);
});

test("an approval just before the deadline counts, though another relay is down", async (t) => {
  const { relay, run } = await withRelay(t);
  const asking = run([
    "ask",
    "--title",
    "T",
    "--timeout",
    "4s",
    "--relay",
    `${relay.url},ws://127.0.0.1:${await freePort()}`,
  ]);
  relay.intercept = ([verb, asked]) =>
    void (verb === "EVENT" && relay.add(decision(asked, "approve")));
  assert.equal((await asking.exit).code, 0);
});

test("panel updates add up for a late visitor, and a flawed file is refused in the page's words", async (t) => {
  const server = await serve(t, ["--admin", admin.key, "--agent", deployer.key]);
  const panel = (verb, json) =>
    countersign(t, ["panel", verb, "ops", "--relay", server.url], {
      env: { COUNTERSIGN_KEY: deployer.nsec },
      input: JSON.stringify(json),
    }).exit;
  const definition = {
    title: "Ops",
    description: "",
    schema: "dashboard",
    layout: "card-grid",
    fields: [],
    actions: [],
  };
  const flawed = await panel("define", { ...definition, layout: "card_grid" });
  assert.deepEqual(
    [flawed.code, /layout: found "card_grid".*Did you mean `card-grid`\?/.test(flawed.stderr)],
    [2, true],
  );
  assert.match((await panel("state", [1])).stderr, /must be a JSON object/);
  for (const [verb, json] of [
    ["define", definition],
    ["update", { gone: 1 }],
    ["state", { a: 1, b: 1 }],
    ["update", { a: 2 }],
    ["update", { c: 3 }],
  ]) {
    assert.equal((await panel(verb, json)).code, 0);
  }
  const { page } = await visit(t, server.page, { as: null });
  assert.deepEqual(await page.locator("[data-key]").allInnerTexts(), ["2", "1", "3"]);
  await panel("retire");
  await sees(page, "No agent has published a panel");
});

test("run reports in order, and passes on the exit status and signals", async (t) => {
  const { relay, run } = await withRelay(t);
  const types = () =>
    relay.published
      .splice(0)
      .filter(({ kind }) => kind === 44201)
      .map((event, index, all) =>
        index && event.created_at <= all[index - 1].created_at
          ? "out of order"
          : content(event).type,
      );
  assert.equal((await run(["run", "--", "sh", "-c", "exit 7"]).exit).code, 7);
  assert.deepEqual(types(), ["started", "crashed"]);
  const running = run([
    "run",
    "--restart",
    "--",
    "sh",
    "-c",
    'test -e "$0" || { touch "$0"; exit 1; }; trap "exit 5" TERM; echo up; while :; do sleep 0.1; done',
    join(await scratch(t), "ran"),
  ]);
  await until(() => running.stdout);
  running.child.kill("SIGTERM");
  assert.equal((await running.exit).code, 5);
  assert.deepEqual(types(), ["started", "crashed", "restarted", "stopped"]);
  relay.goDown();
  const alone = await run(["run", "--", "echo", "ran"]).exit;
  assert.deepEqual([alone.code, alone.stdout], [0, "ran\n"]);
});

test("run tells a reload from a stop, respects nohup, and passes on a SIGINT that no terminal sent", async (t) => {
  const { relay, env, run } = await withRelay(t);
  assert.equal(
    (await run(["run", "--", "sh", "-c", 'trap "" HUP; kill -HUP $PPID; sleep 4; exit 1']).exit)
      .code,
    1,
  );
  assert.equal(content(relay.published.at(-1)).type, "crashed");
  const spared = await start(
    t,
    "nohup",
    [binary, "run", "--", "sh", "-c", "kill -HUP $PPID $$; sleep 0.3; echo alive"],
    { env },
  ).exit;
  assert.equal(spared.stdout, "alive\n");
  const inTerminal = [
    "-c",
    "import pty, sys; pty.spawn(sys.argv[1:])",
    binary,
    "run",
    "--",
    "sh",
    "-c",
  ];
  const told = await start(
    t,
    "python3",
    [...inTerminal, 'trap "echo told" INT; kill -INT $PPID; sleep 1'],
    { env },
  ).exit;
  assert.match(told.stdout, /told/);
});

test("key, attest and report let an owner report a crash", async (t) => {
  const file = join(await scratch(t), "agent.key");
  const agent = (await countersign(t, ["key", "--out", file]).exit).stdout.trim();
  assert.equal((await stat(file)).mode & 0o777, 0o600);
  assert.equal((await countersign(t, ["key", "--out", file]).exit).code, 2);
  const server = await serve(t, ["--admin", admin.key, "--agent", agent]);
  const asOwner = (...args) =>
    countersign(t, args, { env: { COUNTERSIGN_KEY: owner.nsec, COUNTERSIGN_RELAY: server.url } })
      .exit;
  assert.match((await asOwner("report", "crashed", "--agent", agent)).stderr, /proven owner/);
  const proof = (await asOwner("attest", agent)).stdout;
  assert.equal((await asOwner("report", "started", "--key-file", file, "--auth", proof)).code, 0);
  assert.equal((await asOwner("report", "crashed", "--agent", agent)).code, 0);
  const { page } = await visit(t, `${server.page}?view=agents`, { as: null });
  await sees(page.locator("[data-agent][data-status=crashed]"), "by signed attestation");
});

test("the Rust example is a working agent", async (t) => {
  const { relay, env } = await withRelay(t);
  const agent = start(t, join(dirname(binary), "examples/ask"), [relay.url, admin2.npub], {
    env: { ...env, COUNTERSIGN_KEY: deployer.nsec },
  });
  relay.add(decision(await until(() => relay.published[0]), "approve"));
  assert.match((await agent.exit).stdout, /^Going ahead/);
});
