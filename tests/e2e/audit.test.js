// The archive for an auditor: from the command and from the page, and what `verify` makes of it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { MockRelay } from "./support/mock-relay.js";
import {
  admin,
  admin2,
  decision,
  deployer,
  member,
  now,
  request,
  result,
} from "./support/people.js";
import { countersign, fileWith, scratch } from "./support/programs.js";
import { root } from "./support/site.js";
import { downloaded } from "./support/stage.js";
import { acme, commandAs, enter, largeRefunds, linkOf, teamAtWork } from "./support/team.js";

const DAY = 86_400;
const day = (second) => new Date(second * 1000).toISOString().slice(0, 10);
const AROUND_NOW = ["--since", day(now() - DAY), "--until", day(now() + DAY)];
const unpacked = (archive, name) =>
  execFileSync("tar", ["-xOf", archive, name], { encoding: "utf8" });
const rowsOf = (archive) => unpacked(archive, "requests.csv").split("\r\n").slice(1, -1).sort();

async function exported(t, run, period = AROUND_NOW) {
  const archive = join(await scratch(t), "audit.tar");
  const { code, stderr } = await run(["export", ...period, "--out", archive]).exit;
  assert.equal(code, 0, stderr);
  return archive;
}

test("a team's archive says who asked and approved, by which rule, with what edits and result", async (t) => {
  const { server, agent, decide } = await teamAtWork(t, {
    team: { ...acme, rules: [largeRefunds] },
  });
  const refund = ["--category", "refund", "--field-json", "amount=1200", "--editable", "amount"];
  const asking = agent(["ask", "--title", "=Refund Zoë?", ...refund, "--", "true"]);
  await decide(asking, "approve", "--edit", "amount=240");
  await commandAs(t, server, admin2)(["approve", await linkOf(asking), "--edit", "amount=240"])
    .exit;
  assert.equal((await asking.exit).code, 0, asking.stderr);
  const withdrawn = agent(["ask", "--title", "Withdrawn"]);
  await linkOf(withdrawn);
  withdrawn.child.kill("SIGTERM");
  await withdrawn.exit;

  const auditor = commandAs(t, server, member);
  const archive = await exported(t, auditor);
  const rows = rowsOf(archive);
  assert.equal(rows.length, 2);
  const row = rows.find((each) => each.includes("'=Refund Zoë?"));
  for (const part of ["Finance lead", "Controller", "Large refunds", "240", "succeeded"])
    assert.ok(row.includes(part), `${part} in ${row}`);
  const verified = await auditor(["verify", archive]).exit;
  assert.equal(verified.code, 0, verified.stderr);
  assert.match(
    verified.stdout,
    /2 requests.*\n0 exceptions.*\nIt cannot prove that nothing was left out/,
  );

  const { page } = await enter(t, server, member, "?view=decided");
  const fromPage = await fileWith(
    t,
    await downloaded(page, "Export for an audit", null),
    "audit.tar",
  );
  assert.deepEqual(rowsOf(fromPage), rows);
  assert.equal((await auditor(["verify", fromPage]).exit).code, 0);

  const otherTeam = await countersign(t, ["verify", archive, "--team", "ab".repeat(32)]).exit;
  assert.deepEqual([otherTeam.code, /do not lead to the pin/.test(otherTeam.stderr)], [1, true]);
  const byAgent = await agent(["export", ...AROUND_NOW]).exit;
  assert.deepEqual([byAgent.code, /only a part/.test(byAgent.stderr)], [2, true]);
});

async function troubledArchive(t) {
  const at = now() - 10 * DAY;
  const [early, fine, disputed, late, rogue] = [
    request("early", { at: at - 2 * DAY }),
    request("fine", { at }),
    request("disputed", { at }),
    request("late", { at, tags: [["expiration", `${at + 60}`]] }),
    request("rogue", { at }),
  ];
  const relay = await MockRelay.start([
    ...[early, fine, disputed, late, rogue, request("recent")],
    decision(fine, "approve", { at: at + 5 * DAY }),
    decision(disputed, "approve", { by: admin }),
    decision(disputed, "reject"),
    decision(late, "approve", { at: at + 3600 }),
    result(rogue, "started", { by: deployer }),
  ]);
  t.after(() => relay.stop());
  const env = { COUNTERSIGN_RELAY: relay.url, COUNTERSIGN_ADMIN: `${admin.key},${admin2.key}` };
  const run = (args) => countersign(t, args, { env });
  return { run, archive: await exported(t, run, ["--since", day(at), "--until", day(at)]) };
}

test("verify lists conflicts, late decisions and runs without approval, for the period's requests alone", async (t) => {
  const { run, archive } = await troubledArchive(t);
  const { code, stdout } = await run(["verify", archive]).exit;
  assert.equal(code, 0);
  assert.match(stdout, /4 requests.*\n3 exceptions/);
  for (const line of [
    /conflict .* Ship disputed/,
    /late decision .* Ship late/,
    /ran without approval .* Ship rogue/,
  ])
    assert.match(stdout, line);
  assert.match(
    rowsOf(archive).find((row) => row.includes("Ship fine?")),
    /"approved"/,
  );
});

test("verify lists a run whose approval was superseded afterwards", async (t) => {
  const asked = request("regretted", { at: now() - 300 });
  const approval = decision(asked, "approve", { at: now() - 200 });
  const ran = deployer.sign(
    4411,
    [["e", asked.id]],
    { status: "succeeded", run: "1" },
    now() - 100,
  );
  const refusal = decision(asked, "reject", { tags: [["e", approval.id, "", "supersedes"]] });
  const relay = await MockRelay.start([asked, approval, ran, refusal]);
  t.after(() => relay.stop());
  const env = { COUNTERSIGN_RELAY: relay.url, COUNTERSIGN_ADMIN: admin2.key };
  const run = (args) => countersign(t, args, { env });
  const { stdout } = await run(["verify", await exported(t, run)]).exit;
  assert.match(stdout, /1 exception.*\n.*overturned after run .* Ship regretted/);
});

test("export names a signer whose decisions it leaves out", async (t) => {
  const asked = request("r1");
  const relay = await MockRelay.start([asked, decision(asked, "approve", { by: admin2 })]);
  t.after(() => relay.stop());
  const { stderr } = await countersign(t, [
    "export",
    ...AROUND_NOW,
    "--relay",
    relay.url,
    "--admin",
    admin.key,
  ]).exit;
  assert.ok(stderr.includes(`decisions by ${admin2.npub} are left out`), stderr);
});

test("an archive that was altered proves nothing", async (t) => {
  const { run, archive } = await troubledArchive(t);
  const bytes = readFileSync(archive, "latin1");
  for (const [altered, cause] of [
    [bytes.replace('"Ship fine?","', '"Ship wine?","'), /the CSV does not say what the events/],
    [bytes.replaceAll("Ship fine?", "Ship wine?"), /was altered/],
    [bytes.slice(0, -3000), /cut short/],
    [bytes + bytes, /other files/],
  ]) {
    assert.notEqual(altered, bytes);
    const { code, stderr } = await run([
      "verify",
      await fileWith(t, Buffer.from(altered, "latin1")),
    ]).exit;
    assert.equal(code, 1);
    assert.match(stderr, cause);
  }
});

test("an archive of format 1 verifies", async (t) => {
  const archive = join(root, "tests/fixtures/audit-1.tar");
  const { code, stdout } = await countersign(t, [
    "verify",
    archive,
    "--admin",
    admin.key,
    admin2.key,
  ]).exit;
  assert.deepEqual([code, /4 requests.*\n3 exceptions/.test(stdout)], [0, true]);
});
