// What a panel's buttons send.
import assert from "node:assert/strict";
import { test } from "node:test";
import { open, value } from "./support/panel.js";
import {
  action,
  admin,
  definition,
  deployer,
  diff,
  field,
  now,
  profile,
  request,
} from "./support/people.js";
import { content, inState, press, row, sees, sleep, stage, until } from "./support/stage.js";

test("a button signs for its panel, a destructive one asks first, and the panel says who pressed", async (t) => {
  const panel = definition("ops", {
    schema: "action-inbox",
    actions: [action("approve"), action("pause", "destructive", "Pause")],
  });
  const asked = request("a", { tags: [["panel", "ops"]] });
  const { page, relay, signer } = await stage(t, {
    events: [panel, asked, profile(admin, "First admin")],
    query: `?panel=${deployer.key}:ops`,
  });
  await press(page, "Pause");
  await sees(page, "Sign “Pause”?");
  assert.equal(signer.prompts.length, 0);
  await press(page, "Confirm");
  await sees(page, /First admin pressed “Pause”/);
  assert.deepEqual(relay.published[0].tags, [
    ["d", "ops"],
    ["e", panel.id],
    ["p", deployer.key],
  ]);
  assert.deepEqual(content(relay.published[0]), {
    action: "pause",
    reasoning: "Human pause via governance UI",
  });
  await row(page, asked).locator("[data-action=approve]").click();
  await inState(row(page, asked), "decided");
});

test("a form validates, sends values, and keeps what is being typed", async (t) => {
  const fields = [
    field("workers", "int"),
    field("mode", "enum"),
    field("limit", "float"),
    field("note", "string"),
  ];
  const state = '{"workers":4,"mode":"a","mode_options":["a","b"],"limit":1.10,"note":"x"}';
  const { page, relay } = await open(
    t,
    { schema: "config-form", fields, actions: [action("save")] },
    state,
  );
  await page.getByLabel("workers").fill("many");
  await press(page, "save");
  await sees(page, "workers: Enter a whole number.");
  await page.getByLabel("workers").fill("1");
  relay.add(diff("ops", { workers: 9, note: "live" }));
  await sees(value(page, "workers"), "9");
  await page.keyboard.type("2");
  await page.getByRole("combobox").selectOption("b");
  await press(page, "save");
  assert.match(
    (await until(() => relay.published[0])).content,
    /"values":\{"workers":12,"mode":"b","limit":1\.10,"note":"live"\}/,
  );
});

test("a chat shows its transcript, and sends the reply as reasoning", async (t) => {
  const { page, relay, signer } = await open(
    t,
    { schema: "chat-bridge", actions: [action("send")] },
    { messages: [{ from: "Bot", text: "May I?" }, "plain"] },
  );
  assert.match(await value(page, "messages").innerText(), /Bot\s+May I\?\s+plain/);
  await page.getByLabel("Reply").fill("Go on");
  await press(page, "send");
  await until(async () => (await page.getByLabel("Reply").inputValue()) === "");
  assert.deepEqual(content(relay.published[0]), { action: "send", reasoning: "Go on" });
  const release = signer.hold();
  await page.getByLabel("Reply").fill("And again");
  await press(page, "send");
  await page.getByRole("link", { name: "Inbox" }).click();
  release();
  await until(() => relay.published[1]);
  await sleep(1000);
  await page.goBack();
  assert.equal(await page.getByLabel("Reply").inputValue(), "");
});

test("a selection never passes to another row", async (t) => {
  const rows = [
    { status: "queued", job: "A" },
    { status: "queued", job: "B" },
  ];
  const { page, relay } = await open(
    t,
    { actions: [action("go")], capabilities: ["bulk-action"] },
    { rows },
  );
  await page.getByRole("checkbox").first().check();
  relay.add(diff("ops", { rows: rows.slice(1) }));
  await until(async () => (await page.getByRole("checkbox").count()) === 1);
  assert.equal(await page.getByRole("checkbox").isChecked(), false);
  await page.getByRole("checkbox").check();
  relay.add(
    diff(
      "ops",
      {
        rows: [
          { status: "running", job: "B" },
          { status: "queued", job: "C" },
        ],
      },
      now() + 1,
    ),
  );
  await sees(page, "running");
  assert.deepEqual(
    await page.getByRole("checkbox").evaluateAll((boxes) => boxes.map(({ checked }) => checked)),
    [true, false],
  );
});

test("Confirm goes away when the selection changes, and is asked for when the agent has just changed a selected row", async (t) => {
  const { page, relay } = await open(
    t,
    { actions: [action("drop", "destructive"), action("go")], capabilities: ["bulk-action"] },
    { rows: [{ id: "a" }, { id: "b" }] },
  );
  await page.getByLabel("Select a").check();
  await press(page, "drop");
  await sees(page, "for 1 row");
  await page.getByLabel("Select b").check();
  await page.getByText("Confirm").waitFor({ state: "detached" });
  let step = 0;
  const changing = setInterval(
    () => relay.add(diff("ops", { rows: [{ id: "a", step: ++step }, { id: "b" }] }, now() + step)),
    50,
  );
  t.after(() => clearInterval(changing));
  await sees(value(page, "rows"), "step");
  await press(page, "go");
  await page.getByText("What it sends").click();
  const [, shown] = await until(async () =>
    (await page.locator("footer details").innerText()).match(/step\s+(\d+)/),
  );
  await press(page, "Confirm");
  assert.deepEqual(content(await until(() => relay.published[0])).rows, [
    { id: "a", step: Number(shown) },
    { id: "b" },
  ]);
});

test("a button asks first when the agent has removed a ticked row", async (t) => {
  const { page, relay } = await open(
    t,
    { actions: [action("go")], capabilities: ["bulk-action"] },
    { rows: [{ id: "a" }, { id: "b" }] },
  );
  await page.getByLabel("Select a").check();
  await page.getByLabel("Select b").check();
  relay.add(diff("ops", { rows: [{ id: "a" }] }, now() + 1));
  await page.getByLabel("Select b").waitFor({ state: "detached" });
  await press(page, "go");
  await sees(page, "it is ticked no more");
  assert.equal(relay.published.length, 0);
  await press(page, "Confirm");
  assert.deepEqual(content(await until(() => relay.published[0])).rows, [{ id: "a" }]);
});

test("a form keeps line breaks, keeps edits through a retirement, and follows the state once they are sent", async (t) => {
  const parts = {
    schema: "config-form",
    fields: [field("prompt", "string"), field("limit", "float")],
    actions: [action("save")],
  };
  const { page, relay } = await open(t, parts, {});
  await page.getByLabel("limit").fill("1.50");
  relay.add(deployer.sign(31405, [["d", "ops"]], "", now() - 9));
  await sees(page, "There is no such panel");
  relay.add(definition("ops", { ...parts, at: now() }));
  assert.equal(await page.getByLabel("limit").inputValue(), "1.50");
  relay.add(diff("ops", { prompt: "one\ntwo" }));
  await until(async () => (await page.getByLabel("prompt").inputValue()) === "one\ntwo");
  await press(page, "save");
  await sees(page, "pressed “save”");
  relay.add(diff("ops", { limit: 3 }, now() + 1));
  await until(async () => (await page.getByLabel("limit").inputValue()) === "3");
});
