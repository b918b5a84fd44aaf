// The team with extensions and from the command line: on any relay, and founded on a server with a past.
import assert from "node:assert/strict";
import { readFile, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import {
  admin,
  admin2,
  decision,
  deployer,
  member,
  now,
  owner,
  request,
  stranger,
  tag,
} from "./support/people.js";
import { MockRelay } from "./support/mock-relay.js";
import { countersign, kill, scratch, serve } from "./support/programs.js";
import { Socket } from "./support/socket.js";
import {
  content,
  detail,
  figure,
  press,
  row,
  sees,
  stage,
  synced,
  until,
  visit,
} from "./support/stage.js";
import {
  acme,
  enter,
  http,
  joinAgent,
  linkFrom,
  linkOf,
  phone,
  serveTeam,
  socketAs,
  version,
  without,
} from "./support/team.js";

const first = version(acme, [], { at: now() - 1000 });
const pinned = { team: first.id, admins: undefined };

async function agentLink(server) {
  const { link } = (
    await http(server, "/api/team/links", { who: owner, json: { purpose: "agent" } })
  ).json();
  return `${link}.${server.pin}`;
}

test("on any relay, an owner changes the team, and a newcomer decides what was waiting", async (t) => {
  const asked = request("a");
  const { page, site, signer } = await stage(t, {
    events: [first, asked],
    config: pinned,
    query: "?view=team",
    as: owner,
  });
  assert.equal(await page.locator("[data-person=auditor][data-role=viewer]").count(), 1);
  assert.equal(await page.locator("[data-action=invite]").count(), 0);
  const newcomer = await visit(t, `${site.url}?request=${asked.id}`, { as: stranger });
  await sees(newcomer.page, "You are not an approver in this team");

  await press(page, "Add by public key");
  await page.getByLabel("Name").fill("On-call");
  await page.getByLabel("Groups").fill("platform, ");
  await page.getByLabel("public key").fill(admin.npub);
  await sees(page, "A key of On-call is in the team twice");
  await page.getByLabel("public key").fill(stranger.npub);
  await sees(page, "Add On-call to the group platform");
  await press(page, "Sign the change");
  await sees(page, "added On-call as an approver");
  assert.deepEqual(content(signer.prompts.at(-1)).open, [asked.id]);

  await newcomer.page.click("[data-detail] [data-action=approve]");
  await sees(detail(newcomer.page, asked), "Approved by On-call");
  await figure(page, "pending", 0);
});

test("the last owner cannot be removed, and a change that another owner has overtaken is not signed", async (t) => {
  const { page, relay, signer } = await stage(t, {
    events: [first],
    config: pinned,
    query: "?view=team",
    as: owner,
  });
  await press(page.locator("[data-person=cto]"), "Change");
  await page.getByLabel("Remove this person").check();
  await sees(page, "A team needs an owner");
  await page.getByLabel("Remove this person").uncheck();
  await page.getByLabel("Name").fill("Founder");
  relay.add(version(without(acme, "auditor"), [first]));
  await page.locator("[data-person=auditor]").waitFor({ state: "detached" });
  await synced(page);
  await press(page, "Sign the change");
  await sees(page, "The team has changed meanwhile");
  assert.deepEqual(signer.prompts, []);
});

test("a fork is said, and stops the page and the gate", async (t) => {
  const asked = request("a");
  const { page, relay } = await stage(t, { events: [first, asked], config: pinned, as: phone });
  await row(page, asked).locator("[data-action=approve]").waitFor();
  const env = {
    COUNTERSIGN_KEY: deployer.nsec,
    COUNTERSIGN_RELAY: relay.url,
    COUNTERSIGN_TEAM: first.id,
  };
  const asking = countersign(t, ["ask", "--title", "Ship 2.1?"], { env });
  await figure(page, "pending", 2);
  for (const leaver of ["auditor", "controller"])
    relay.add(version(without(acme, leaver), [first]));
  await sees(page, "The team has forked");
  assert.equal(await page.locator("[data-action=approve]").count(), 0);
  const { code, stderr } = await asking.exit;
  assert.deepEqual([code, /forked/.test(stderr)], [2, true]);
});

async function serverWithAPast(t) {
  const old = await serve(t, ["--admin", admin.key, admin2.key, "--agent", deployer.key]);
  const [past, waiting] = [request("past"), request("waiting")];
  const socket = await Socket.open(t, old.url);
  for (const event of [past, waiting, decision(past, "reject")])
    assert.equal(await socket.publish(event), "ok");
  await kill(old);
  return { past, waiting, server: await serve(t, ["--admin", admin.key], { data: old.data }) };
}

async function assertPastIsKept(t, { server, past, waiting }) {
  const { case: kept } = (await http(server, "/api/governance/cases/past", { who: admin })).json();
  assert.equal(kept.resolution, "denied");
  const socket = await Socket.open(t, server.url);
  assert.equal((await socket.query({ kinds: [4410] })).length, 2);
  assert.match(await socket.publish(decision(waiting, "approve")), /not an approver/);
  const { page } = await visit(t, `${server.page}?request=${past.id}`, { as: null });
  await page.locator("[data-detail][data-resolution=denied]").waitFor();
}

test("an admin founds a team in the page, and then invites with the extension", async (t) => {
  const before = await serverWithAPast(t);
  const { page } = await visit(
    t,
    `${before.server.page.replace("127.0.0.1", "localhost")}?view=team`,
  );
  await page.fill("[data-name]", "CTO");
  await press(page, "Found the team");
  await sees(page.locator("[data-role=owner]"), "CTO");
  await assertPastIsKept(t, before);
  assert.match(
    await linkFrom(page, "invite"),
    /^http:\/\/localhost:\d+\/community\/governance\/#invite=/,
  );
});

test("`team apply` founds a team from a file as people write it, and `team show` gives it back", async (t) => {
  const before = await serverWithAPast(t);
  const env = { COUNTERSIGN_KEY: admin.nsec, COUNTERSIGN_RELAY: before.server.url };
  const team = (args, input) => countersign(t, ["team", ...args], { env, input }).exit;
  const written = {
    name: "Acme",
    people: [
      { name: "CTO", role: "Owner ", keys: admin.npub },
      { name: "Auditor\u001b[2J", role: "viewer", keys: [member.key] },
    ],
  };
  const misspelt = await team(["apply", "-"], JSON.stringify({ ...written, rule: [] }));
  assert.deepEqual([misspelt.code, /Did you mean "rules"/.test(misspelt.stderr)], [2, true]);

  const founded = await team(["apply", "-"], `\ufeff${JSON.stringify(written)}`);
  assert.equal(founded.code, 0, founded.stderr);
  await assertPastIsKept(t, before);
  const pin = ["--team", founded.stdout.trim()];
  const shown = await team(["show", ...pin]);
  assert.match(shown.stdout, /Acme, version 2[^]*CTO \(owner\)/);
  assert.ok(!(shown.stdout + founded.stderr).includes("\u001b"));

  const file = (await team(["show", "--json", ...pin])).stdout;
  assert.equal((await team(["apply", "-", ...pin], file)).stdout, founded.stdout);
  const changed = await team(["apply", "-", ...pin], file.replace('"viewer"', '"approver"'));
  assert.match(changed.stderr, /^Make Auditor.* an approver\n$/);
  assert.match((await team(["show", ...pin])).stdout, /version 3/);
  assert.match((await team(["apply", "-"], file)).stderr, /give --team/);
});

test("`join` keeps each agent to its user, and `ask` moves its pin", async (t) => {
  const server = await serveTeam(t);
  const link = await agentLink(server);
  const run = await joinAgent(t, link, ["--name", "Deployer"]);
  const folder = join(run.config, "countersign/agents/deployer");
  const modes = await Promise.all(
    ["", "key", "agent.json"].map(async (name) => (await stat(join(folder, name))).mode & 0o777),
  );
  assert.deepEqual(modes, [0o700, 0o600, 0o600]);
  assert.doesNotMatch(run.joined.stdout + run.joined.stderr, /nsec1/);
  assert.match((await run(["join", link]).exit).stderr, /has been used/);
  assert.match(
    (await run(["join", await agentLink(server), "--name", "deployer"]).exit).stderr,
    /--as deployer-2/,
  );

  const cto = await socketAs(t, server, owner);
  const second = version(without(acme, "controller"), server.line);
  await cto.publish(second);
  await cto.query({ kinds: [31402] });
  const asking = [[], ["--as", "Deployer-2"]].map((choice) =>
    run(["ask", "--title", "Ship 2.1?", ...choice]),
  );
  assert.ok((await linkOf(asking[0])).startsWith(`${server.page}?request=`));
  await until(() => cto.events().length === 2);
  assert.equal(new Set(cto.events().map(({ pubkey }) => pubkey)).size, 2);
  for (const asked of cto.events()) {
    assert.equal(tag(asked, "team"), second.id);
    await cto.publish(decision(asked, "approve", { by: phone }));
  }
  const [{ code, stdout: receipt }] = await Promise.all(asking.map(({ exit }) => exit));
  assert.equal(code, 0);
  assert.equal(JSON.parse(await readFile(join(folder, "team.json"))).events.at(-1).id, second.id);

  const third = version(without(without(acme, "controller"), "lead"), [...server.line, second], {
    at: now() + 1,
  });
  assert.equal(await cto.publish(third), "ok");
  const versions = join(await scratch(t), "versions.json");
  await writeFile(versions, (await run(["team", "show", "--versions"]).exit).stdout);
  const verify = (...args) => countersign(t, ["verify", "-", ...args], { input: receipt }).exit;
  assert.equal((await verify("--team", server.pin)).code, 0);
  assert.equal((await verify("--admin", phone.key)).code, 1);
  assert.match((await verify("--team", third.id)).stderr, /--versions/);
  assert.match(
    (await verify("--team", third.id, "--versions", versions)).stdout,
    /signed by +Finance lead/,
  );
});

test("a CI job gets the same through variables, and its link is the request's", async (t) => {
  const server = await serveTeam(t);
  const joined = await countersign(t, ["join", await agentLink(server), "--env", "--name", "CI"])
    .exit;
  const env = Object.fromEntries(
    joined.stdout
      .trim()
      .split("\n")
      .map((line) => line.split("=")),
  );
  const asking = countersign(t, ["ask", "--title", "Ship 2.1?"], { env });
  const { page } = await enter(t, server, admin, new URL(await linkOf(asking)).search);
  await sees(page.locator("[data-detail]"), "CI");
  await page.click("[data-detail] [data-action=approve]");
  assert.equal((await asking.exit).code, 0);
});

test("on an open relay, `team apply` makes no stranger an owner, and founds no second team by mistake", async (t) => {
  const asked = request("a");
  const relay = await MockRelay.start([
    asked,
    decision(asked, "reject"),
    decision(asked, "approve", { by: stranger }),
  ]);
  t.after(() => relay.stop());
  const env = { COUNTERSIGN_KEY: owner.nsec, COUNTERSIGN_RELAY: relay.url };
  const apply = (...args) =>
    countersign(t, ["team", "apply", "-", ...args], { env, input: JSON.stringify(acme) }).exit;
  assert.match((await apply()).stderr, /Say whose count/);
  const founded = await apply("--admin", admin2.key);
  assert.equal(founded.code, 0, founded.stderr);
  assert.deepEqual(
    content(relay.published[0]).people.flatMap(({ keys }) => keys),
    [owner.key, admin2.key],
  );
  assert.equal((await apply("--admin", admin2.key)).code, 2);
  assert.equal(relay.published.length, 2);
});

test("a server takes over a team from its versions, and stays private without the flag", async (t) => {
  const second = version(without(acme, "auditor"), [first]);
  const file = join(await scratch(t), "versions.json");
  await writeFile(
    file,
    JSON.stringify({ format: "countersign-team", version: 1, events: [first, second] }),
  );
  const moved = await serve(t, ["--team", second.id, "--versions", file, "--private"]);
  await kill(moved);
  const server = await serve(t, [], { data: moved.data });
  const statuses = [undefined, member, admin].map(
    async (who) => (await http(server, "/api/about", { who })).status,
  );
  assert.deepEqual(await Promise.all(statuses), [401, 403, 200]);
});
