// The released page and the released `ask`, against today's server. scripts/test-released builds them and runs this.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import {
  action,
  admin,
  admin2,
  decision,
  definition,
  deployer,
  request,
} from "../e2e/support/people.js";
import { releasedFolder } from "../e2e/support/fixtures.js";
import { kill, serve, start } from "../e2e/support/programs.js";
import { startSite } from "../e2e/support/site.js";
import { Socket } from "../e2e/support/socket.js";
import { figure, press, row, sees, until, visit } from "../e2e/support/stage.js";

const released = (name) => join(process.env.COUNTERSIGN_RELEASED, name);

test("the released commands and page work against a migrated server, which has a former admin", async (t) => {
  const server = await serve(t, ["--admin", admin.key], { data: await releasedFolder(t) });
  const site = await startSite({
    files: released("dist"),
    config: await (await fetch(`${server.page}config.json`)).json(),
  });
  t.after(site.stop);
  const { page } = await visit(t, `${site.url}?view=inbox`);
  const env = {
    COUNTERSIGN_KEY: deployer.nsec,
    COUNTERSIGN_RELAY: server.url,
    COUNTERSIGN_ADMIN: admin.key,
  };
  const run = (args, input) => start(t, released("countersign"), args, { env, input });

  for (const [button, code] of [
    ["approve", 0],
    ["reject", 1],
  ]) {
    const asking = run(["ask", "--title", "Ship?", "--priority", "high"]);
    const [, id] = await until(() => asking.stderr.match(/request=(\w+)/));
    await page.reload();
    await row(page, { id }).locator(`[data-action=${button}]`).click();
    assert.equal((await asking.exit).code, code);
    assert.equal((await run(["verify", "-"], asking.stdout).exit).code, 0);
  }

  const panel = definition("released", { actions: [action("resume")] });
  assert.equal((await run(["panel", "define", "released"], panel.content).exit).code, 0);
  assert.equal((await run(["run", "--", "true"]).exit).stderr, "");
  await page.getByRole("link", { name: "Panels", exact: true }).click();
  await figure(page, "panels", 2);
  await press(page, "resume");
  await sees(page, "pressed “resume”");
});

test("the released verify reads today's receipts", async (t) => {
  const server = await serve(t, ["--admin", admin.key, admin2.key, "--agent", deployer.key]);
  const asked = request("a");
  const socket = await Socket.open(t, server.url);
  for (const event of [asked, decision(asked, "approve")]) await socket.publish(event);
  const { page } = await visit(t, `${server.page}?request=${asked.id}`);
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    press(page, "Download receipt"),
  ]);
  await kill(server);
  assert.equal(
    (
      await start(t, released("countersign"), [
        "verify",
        await download.path(),
        "--admin",
        admin2.key,
      ]).exit
    ).code,
    0,
  );
});
