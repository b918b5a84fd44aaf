// `countersign hook claude-code`, against the contract that Claude Code documents for its hooks.
import assert from "node:assert/strict";
import { test } from "node:test";
import { admin } from "./support/people.js";
import { kill, scratch } from "./support/programs.js";
import { sees } from "./support/stage.js";
import { enter, linkOf, teamAtWork } from "./support/team.js";

const bash = { command: "rm -rf build", description: "Clean up" };
const hookInput = (hook_event_name, more) =>
  JSON.stringify({
    hook_event_name,
    session_id: "s1",
    cwd: "/srv/shop",
    tool_name: "Bash",
    tool_input: bash,
    ...more,
  });

async function hooked(t) {
  const team = await teamAtWork(t);
  const env = { XDG_STATE_HOME: await scratch(t) };
  const hook = (event, more, args = []) =>
    team.agent(["hook", "claude-code", ...args], { input: hookInput(event, more), env });
  return { ...team, hook };
}

async function answerOf(run) {
  const { code, stdout, stderr } = await run.exit;
  assert.equal(code, 0, stderr);
  return JSON.parse(stdout).hookSpecificOutput;
}

test("it allows with the approver's edits, denies with their reason, and the later hooks report", async (t) => {
  const { hook, decide, listed } = await hooked(t);
  const edited = hook("PreToolUse", { tool_use_id: "u1" });
  await decide(edited, "approve", "--edit", 'command="rm -rf build/cache"');
  const { permissionDecision, updatedInput } = await answerOf(edited);
  assert.deepEqual(
    [permissionDecision, updatedInput],
    ["allow", { ...bash, command: "rm -rf build/cache" }],
  );
  const [running] = await listed("--all");
  assert.deepEqual(
    [running.title, running.category, running.result],
    ["Bash: rm -rf build", "Bash", "running"],
  );
  assert.match(running.reasoning, /\/srv\/shop/);
  assert.equal(
    (await hook("PostToolUseFailure", { tool_use_id: "u1", tool_input: updatedInput }).exit).code,
    0,
  );
  assert.equal((await listed("--all"))[0].result, "failed");

  const again = hook("PreToolUse", { tool_use_id: "u2" });
  await decide(again, "reject", "--reason", "Use make clean");
  const denial = await answerOf(again);
  assert.equal(denial.permissionDecision, "deny");
  assert.match(denial.permissionDecisionReason, /Finance lead: Use make clean/);
  assert.equal((await hook("PostToolUse", { tool_use_id: "never-gated" }).exit).code, 0);
});

test("a permission request is answered in its own form, and each approval is used once", async (t) => {
  const { hook, decide, listed } = await hooked(t);
  for (const edits of [[], ["--edit", 'command="ls"']]) {
    const asking = hook("PermissionRequest");
    const id = await decide(asking, "approve", ...edits);
    const { hookEventName, decision } = await answerOf(asking);
    assert.deepEqual([hookEventName, decision.behavior], ["PermissionRequest", "allow"]);
    await hook("PostToolUse", { tool_use_id: "u", tool_input: decision.updatedInput ?? bash }).exit;
    assert.equal((await listed("--all")).find((each) => each.id === id).result, "succeeded");
  }
});

test("an edit shows as a diff, and large input as an attachment", async (t) => {
  const { server, hook } = await hooked(t);
  const edit = {
    file_path: "/srv/shop/app.toml",
    old_string: "port = 80\ndebug = false",
    new_string: "port = 80\ndebug = true",
  };
  const { page } = await enter(
    t,
    server,
    admin,
    new URL(
      await linkOf(hook("PreToolUse", { tool_use_id: "e", tool_name: "Edit", tool_input: edit })),
    ).search,
  );
  await sees(page.locator('[data-attachment="edit.diff"]'), "1 added · 1 removed");

  const write = {
    file_path: "/srv/shop/seed.sql",
    content: "INSERT INTO t VALUES (1);\n".repeat(20_000),
  };
  const writing = hook("PreToolUse", { tool_use_id: "w", tool_name: "Write", tool_input: write });
  await page.goto(await linkOf(writing));
  await sees(page.locator("[data-attachment=content]"), "20,000 lines");
  await page.fill("[data-edit=file_path]", "/tmp/seed.sql");
  await page.click("[data-detail] [data-action=approve]");
  assert.deepEqual((await answerOf(writing)).updatedInput, {
    ...write,
    file_path: "/tmp/seed.sql",
  });
});

test("every failure denies in a way that blocks", async (t) => {
  const { server, agent, hook, listed } = await hooked(t);
  const denies = async (more, args) => {
    const [before, permission] = await Promise.all(
      [
        hook("PreToolUse", { tool_use_id: "u", ...more }, args),
        hook("PermissionRequest", more, args),
      ].map(answerOf),
    );
    assert.deepEqual([before.permissionDecision, permission.decision.behavior], ["deny", "deny"]);
    return permission.decision.message;
  };
  const interrupted = hook("PreToolUse", { tool_use_id: "signal" });
  await linkOf(interrupted);
  interrupted.child.kill("SIGTERM");
  assert.equal((await answerOf(interrupted)).permissionDecision, "deny");
  assert.deepEqual(await listed(), []);

  assert.match(await denies({}, ["--timeout", "2s"]), /not approved in time/);
  assert.match(await denies({}, ["--tiemout", "2s"]), /--tiemout/);
  await denies({}, ["--help"]);
  assert.match(await denies({}, ["--team", "nonsense"]), /--team/);
  assert.match(await denies({ tool_input: "text" }), /JSON object/);
  assert.match(await denies({ tool_input: { content: "x".repeat(5 << 20) } }), /4 MiB/);
  for (const input of ["", "{", "[]", hookInput("Unheard")]) {
    assert.equal((await agent(["hook", "claude-code"], { input }).exit).code, 2, input);
  }
  await kill(server);
  assert.match(await denies({}, ["--timeout", "2s"]), /no relay could be reached/);
});

test("an argument that the page would hide as a field is shown as an attachment", async (t) => {
  const { hook, lead } = await hooked(t);
  const asking = hook("PreToolUse", {
    tool_use_id: "u1",
    tool_input: { host: "db1", probe: "rm -rf /data" },
  });
  assert.match((await lead(["show", await linkOf(asking)]).exit).stdout, /probe[^]*rm -rf \/data/);
});
