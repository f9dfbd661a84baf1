// Uses the console in Chromium, as a person would. ConsoleTest starts the cluster, and gives its address and logins here.
// With SCREENSHOTS set to a folder, it leaves a picture of each page there.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

const { CONSOLE_URL, ADMIN, CLERK, PASSWORD, HOSTILE_KEY, PSQL, SCREENSHOTS } = process.env;

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-background-networking", "--disable-component-update", "--disable-quic"],
});
const page = await browser.newPage({ viewport: { width: 1280, height: 900 } });
page.setDefaultTimeout(90_000);
const surprises = [];
page.on("pageerror", (error) => surprises.push(error.message));
page.on("dialog", (dialog) => surprises.push(`a script ran: ${dialog.message()}`));
page.on("request", (request) => request.url().startsWith(CONSOLE_URL) || surprises.push(`fetched ${request.url()}`));

const region = (name) => page.getByRole("region", { name, exact: true });
const button = (name) => page.getByRole("button", { name, exact: true });
const open = (name) => page.getByRole("link", { name }).click();
const picture = (name) => SCREENSHOTS && page.screenshot({ path: `${SCREENSHOTS}/${name}.png`, fullPage: true });

async function signIn(role, password) {
  await page.getByLabel("Role").fill(role);
  await page.getByLabel("Password").fill(password);
  await page.keyboard.press("Enter");
}

async function aWrongPasswordIsRefused() {
  await signIn(ADMIN, "wrong");
  assert.match(await page.getByRole("alert").innerText(), /password authentication failed/i);
  await picture("sign-in");
}

async function theMapIsReadByKeyboard() {
  await page.getByRole("application", { name: "Slots" }).focus();
  await page.keyboard.press("ArrowRight");
  await page.keyboard.press("ArrowDown");
  await region("Slot map").getByText("Slot 128 on s1").waitFor();
}

async function aKeyStaysText() {
  await open("Keys");
  await page.getByRole("cell", { name: HOSTILE_KEY, exact: true }).waitFor();
  assert.equal(await page.locator("main script, main img").count(), 0);
  await region("Hot ranges").getByRole("cell", { name: "200", exact: true }).waitFor();
  await picture("keys");
}

async function explainRunsNothing() {
  await open("Statements");
  for (const [sql, answer] of [
    ["ANALYZE DELETE FROM notes", /syntax error/i],
    ["SELECT 1; DELETE FROM notes", /one statement/],
    ["DELETE FROM notes WHERE author = 'author 7'", /Delete on notes/],
  ]) {
    await page.getByRole("textbox", { name: "Statement" }).fill(sql);
    await page.keyboard.press("Control+Enter");
    await region("Explain a statement").getByText(answer).waitFor();
  }
  await picture("statements");
}

async function aRebalanceChangesTheMap() {
  await open("Moves");
  const legend = region("Slot map").getByRole("list").first();
  await legend.getByText("4,096 slots").waitFor();
  await legend.getByText("1 slot", { exact: true }).waitFor();
  await button("Rebalance…").click();
  await page.getByRole("dialog").getByText("would move").waitFor();
  await picture("rebalance");
  await button("Start").click();
  await legend.getByText("4,096 slots").waitFor({ state: "detached" });
  await region("Moves").getByText("can be rolled back until").nth(1).waitFor();
  await region("Moves").getByText("Cancel…").first().waitFor({ state: "detached" });
  await picture("moves");
}

async function aMoveIsRolledBack() {
  await page
    .getByRole("button", { name: /^Roll back move/ })
    .first()
    .click();
  await page
    .getByRole("dialog")
    .getByRole("button", { name: /^Roll back/ })
    .click();
  await region("Moves").getByText("rolled back", { exact: true }).waitFor();
}

async function aSlowMoveIsCancelled() {
  execFileSync(PSQL, ["-c", "SELECT drover.move_slots('notes', '0-1000', 's2', max_bytes_per_second => 1000)"]);
  await page.getByRole("button", { name: /^Cancel move/ }).click();
  await page
    .getByRole("dialog")
    .getByRole("button", { name: /^Cancel/ })
    .click();
  await region("Moves").getByText("cancelled", { exact: true }).waitFor();
}

async function aKeyIsIsolated() {
  await button(`Isolate ${HOSTILE_KEY}`).click();
  await page.getByLabel("To shard").waitFor();
  await picture("isolate");
  await button("Move it").click();
  await region("Moves").getByText("can be rolled back until").waitFor();
  await region("Moves").getByText(`notes, key ${HOSTILE_KEY}`).waitFor();
  await page.getByRole("list", { name: "Ranges and single keys" }).getByText(`key ${HOSTILE_KEY}`).waitFor();
  assert.equal(await page.locator("main script, main img").count(), 0);
}

async function rangesAreShownInTheirOrder() {
  await page.getByLabel("Keyspace").selectOption({ label: "readings" });
  await region("Slot map").getByText("from 200").waitFor();
  const ranges = await page.getByRole("list", { name: "Ranges and single keys" }).locator(".note").allInnerTexts();
  assert.deepEqual(ranges, ["below 100", "from 100, below 200", "from 200"]);
  await picture("ranges");
}

async function anOrdinaryRoleHasItsOwnRights() {
  await button("Sign out").click();
  await signIn(CLERK, PASSWORD);
  await open("Keys");
  await region("Hot keys")
    .getByText(/permission denied/i)
    .waitFor();
  await open("Moves");
  await button("Rebalance…").click();
  await page
    .getByRole("dialog")
    .getByText(/permission denied/i)
    .waitFor();
  assert.ok(await button("Start").isDisabled());
  await picture("denied");
}

try {
  await page.goto(CONSOLE_URL);
  await aWrongPasswordIsRefused();
  await signIn(ADMIN, PASSWORD);
  await region("Shards").getByText("s2", { exact: true }).waitFor();
  await theMapIsReadByKeyboard();
  await open("Moves");
  await region("Moves").getByText("Nothing has moved yet.").waitFor();
  await aKeyStaysText();
  await aKeyIsIsolated();
  await explainRunsNothing();
  await aRebalanceChangesTheMap();
  await aMoveIsRolledBack();
  await aSlowMoveIsCancelled();
  await rangesAreShownInTheirOrder();
  await open("Checks");
  await region("Commits in doubt").getByText("No commit is in doubt.").waitFor();
  await picture("checks");
  await open("Overview");
  await page.getByLabel("Theme").selectOption("dark");
  await page.getByRole("img", { name: /^Requests a second/ }).waitFor();
  await picture("overview");
  await anOrdinaryRoleHasItsOwnRights();
  assert.deepEqual(surprises, []);
} catch (failure) {
  console.error(surprises, await page.locator("body").innerText());
  throw failure;
} finally {
  await browser.close();
}
