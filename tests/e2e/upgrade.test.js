// All that release 349aa12 stored opens whole.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFile, readdir, symlink } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { call } from "./support/api-client.js";
import { admin, admin2 } from "./support/people.js";
import { fixture, released, releasedBrowser, releasedFolder } from "./support/fixtures.js";
import { MockRelay } from "./support/mock-relay.js";
import { binary, countersign, freePort, scratch, serve, start } from "./support/programs.js";
import { root, startSite } from "./support/site.js";
import { Socket } from "./support/socket.js";
import {
  content,
  detail,
  downloaded,
  figure,
  press,
  row,
  sees,
  sleep,
  synced,
  until,
  visit,
} from "./support/stage.js";
import { cached, restoreStorage } from "./support/storage.js";

const ADMINS = ["--admin", admin.key, admin2.key];
const RESOLUTIONS = {
  pay1: "denied",
  bySecond: "approved",
  amended: "denied",
  corrected: "denied",
  contested: "conflict",
  late: "approved",
  sharedByDeployer: "approved",
  sharedByBiller: "denied",
  withdrawn: "open",
  clicked: "denied",
  asked: "approved",
};

async function assertShowsHistory(page) {
  await page.getByRole("link", { name: "Decided" }).click();
  await row(page, released.asked).waitFor();
  const lines = (await downloaded(page, "Export CSV")).split("\r\n");
  for (const [name, resolution] of Object.entries(RESOLUTIONS)) {
    const approver = ["approved", "conflict"].includes(resolution) ? '"[^"]+"' : '""';
    assert.match(
      lines.find((line) => line.startsWith(`"${released[name].id}"`)),
      new RegExp(
        `"${resolution}","${name === "late"}","${name === "corrected"}",${approver}(,""){5}$`,
      ),
      name,
    );
  }
}

/** The released browser's storage, with its set-up answers pointing at `relay`. */
async function releasedVisit(t, relay, options) {
  const site = await startSite();
  t.after(site.stop);
  const before = (context) => restoreStorage(context, site.origin, releasedBrowser, relay);
  return { site, ...(await visit(t, site.url, { before, signIn: false, ...options })) };
}

test("a released browser shows its cache, drafts, preferences and outbox, with no relay", async (t) => {
  const { page, site } = await releasedVisit(t, `ws://127.0.0.1:${await freePort()}`, {
    sync: "offline",
  });
  await figure(page, "pending", 5);
  await sees(page.locator(".account"), "First admin");
  assert.deepEqual(await page.locator("[data-key]").allInnerTexts(), ["2", "build"]);
  await sees(page.locator("aside"), "You stopped sending it");
  await row(page, released.unsent).and(page.locator("[data-state=unconfirmed]")).waitFor();
  await assertShowsHistory(page);
  await page.goto(`${site.url}?request=${released.drafted.id}`);
  assert.equal(await page.inputValue("[data-reason]"), "Waiting for the canary");
  await press(page, "Preferences");
  assert.equal(await page.getByLabel("Single-key shortcuts").isChecked(), false);
  assert.match(
    await page.evaluate(() => localStorage["countersign.1.trends"]),
    /ops queued\\":\[2\]/,
  );
});

test("a released outbox sends its one unsent decision to the migrated server, with no prompt", async (t) => {
  const server = await serve(t, ADMINS, { data: await releasedFolder(t) });
  const { page, signer } = await releasedVisit(t, server.url);
  await figure(page, "pending", 4);
  const sent = await (
    await Socket.open(t, server.url)
  ).query({ "#e": [released.unsent.id, released.parked.id] });
  assert.deepEqual([sent.map((event) => content(event).action), signer.prompts], [["approve"], []]);
});

test("a released cache walks history once more, for what the released server did not serve", async (t) => {
  const relay = await MockRelay.start(Object.values(released));
  t.after(() => relay.stop());
  const { page } = await releasedVisit(t, relay.url);
  const asksForAll = ([verb, , filter]) =>
    verb === "REQ" && filter.limit > 200 && filter.kinds.includes(31402) && !filter.since;
  assert.ok(relay.frames.some(asksForAll));
  await until(async () => JSON.parse((await cached(page)).meta[0][1]).checkpoints[0][2] > 0);
  relay.frames = [];
  await page.reload();
  await synced(page);
  assert.ok(relay.frames.length > 0 && !relay.frames.some(asksForAll));
});

test("released receipts verify, and only the approval in time meets --expect approved", async (t) => {
  const expected = {
    "approved.json": /resolution approved\n/,
    "amended.json": /resolution denied\n.*amend\n +diff +amount: 1000 -> 10/,
    "contested.json": /resolution conflict\n[^]*also +reject by npub/,
    "corrected.json": /resolution denied, corrected\n[^]*also +approve by npub\w+ \(superseded\)/,
    "late.json": /resolution approved, late\n/,
    "pay1.json": /resolution denied\n/,
  };
  assert.deepEqual(await readdir(fixture("receipts")), Object.keys(expected).sort());
  for (const [name, words] of Object.entries(expected)) {
    const verify = (...more) =>
      countersign(t, ["verify", fixture(`receipts/${name}`), ...more, ...ADMINS]).exit;
    const { code, stdout } = await verify();
    assert.match(stdout, words);
    assert.deepEqual(
      [code, (await verify("--expect", "approved")).code],
      [0, name === "approved.json" ? 0 : 1],
      name,
    );
  }
});

test("a kill at any moment of the migration loses nothing", async (t) => {
  let interrupted = 0;
  for (const delay of [0, 0, 2, 5, 10, 15, 20, 30, 45, 70]) {
    const data = await releasedFolder(t);
    const run = countersign(t, ["serve", "--listen", "127.0.0.1:0", "--data", data, ...ADMINS]);
    await once(run.child.stderr, "data");
    if (delay) await sleep(delay);
    run.child.kill("SIGKILL");
    if (!(await run.exit).stderr.includes("Migrated")) interrupted++;
    const server = await serve(t, ADMINS, { data });
    const served = (await (await Socket.open(t, server.url)).query({})).map(({ id }) => id);
    assert.deepEqual(
      Object.keys(released).filter((name) => !served.includes(released[name].id)),
      [],
    );
    assert.equal((await call(server, "agents")).agents.length, 3);
  }
  assert.ok(interrupted > 0);
});

test("the quick start for admins runs in a browser, on a migrated folder", async (t) => {
  const [cwd, bin, port] = [await scratch(t), await scratch(t), await freePort()];
  await symlink(await releasedFolder(t), join(cwd, "data"));
  await symlink(binary, join(bin, "countersign"));
  const [, lines] = (await readFile(join(root, "docs/server.md"), "utf8")).match(
    /^(export COUNTERSIGN_ADMIN[^]*?)```/m,
  );
  const script = lines
    .replaceAll("8080", port)
    .replace("countersign serve", `countersign serve --listen 127.0.0.1:${port}`);
  const shell = start(t, "bash", ["-ec", `${script}\nkill %1`], {
    cwd,
    env: { ADMIN: admin.npub, PATH: `${bin}:${process.env.PATH}` },
  });
  const [, id] = await until(() => shell.stderr.match(/request=(\w+)/));

  const { page } = await visit(t, `http://127.0.0.1:${port}/community/governance/`);
  await figure(page, "pending", 6);
  await assertShowsHistory(page);
  await page.getByRole("link", { name: "Inbox" }).click();
  await row(page, { id }).getByRole("link").click();
  await detail(page, { id }).locator("[data-action=approve]").click();
  assert.equal((await shell.exit).code, 0);
  assert.match(shell.stdout, /^shipping\nThe signatures are valid/m);
});
