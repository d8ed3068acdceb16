// Runs the Vite project in a box as an agent would, and watches an edit arrive in Chromium.
// Usage: node hot-reload.js v1|v2 http|stdio SANDLOT CLIENT_JSON PROJECT CHROMIUM
// SANDLOT_TEST_SCREENSHOT names a file for a picture of the edited page.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { chromium } from "playwright-core";

import { call, connect, readConfig } from "./agent.js";

const [sdk, transport, program, configFile, project, executablePath] = process.argv.slice(2);
assert.ok(sdk && transport && program && configFile && project && executablePath, "six arguments are needed");

const agent = await connect(sdk, transport, program, configFile);
assert.ok((await agent.listTools()).tools.some((tool) => tool.name === "sandbox_start"));
const box = await call(agent, "start", { goal: "Show a Vite app", services: [{ name: "web", port: 5173 }] });
const id = String(box.id);

const sync = async () => {
  const args = { id, localPath: project, dest: "app" };
  if (transport === "stdio") {
    await call(agent, "sync", args);
    return;
  }
  const refusal = await agent.callTool({ name: "sandbox_sync", arguments: args });
  assert.match(JSON.stringify(refusal.structuredContent), /unsupported.*sandlot mcp.*tar\.gz/);
  const { url, headers } = readConfig(configFile);
  const body = execFileSync("tar", ["-cz", "-C", project, "."]);
  const response = await fetch(`${url}/v1/boxes/${id}/sync?dest=app`, { method: "POST", headers, body });
  assert.equal(response.status, 200, await response.text());
};

await sync();
let install = await call(agent, "exec", { id, cmd: "npm install --no-audit", cwd: "app" });
while (install.stillRunning) {
  install = await call(agent, "procs", { id, action: "wait", bgId: install.bgId });
}
assert.equal(install.exitCode, 0, JSON.stringify(install));
const dev = await call(agent, "exec", { id, cmd: "npm run dev", cwd: "app", readyPort: 5173 });
assert.equal(dev.ready, true, JSON.stringify(dev));

const browser = await chromium.launch({ executablePath, timeout: 120_000 });
try {
  const page = await browser.newPage({ viewport: { width: 640, height: 200 } });
  page.setDefaultTimeout(120_000);
  const problems: string[] = [];
  let loads = 0;
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("load", () => loads++);
  await Promise.all([
    page.waitForEvent("console", (message) => message.text() === "[vite] connected."),
    page.goto(String(box.webUrl)),
  ]);
  await page.getByRole("heading", { name: "Before the edit" }).waitFor();

  if (transport === "stdio") {
    writeFileSync(join(project, "message.js"), 'export const message = "After the edit";\n');
    assert.equal((await call(agent, "sync", { id, localPath: project, dest: "app" })).sentFiles, 1);
  } else {
    await call(agent, "files", { id, action: "edit", path: "app/message.js", old: "Before", new: "After" });
  }
  await page.getByRole("heading", { name: "After the edit" }).waitFor();
  assert.equal(loads, 1, "the edit must arrive without a page load");
  assert.deepEqual(problems, []);
  if (process.env.SANDLOT_TEST_SCREENSHOT) {
    await page.screenshot({ path: process.env.SANDLOT_TEST_SCREENSHOT });
  }
} finally {
  await browser.close();
}
await call(agent, "stop", { id });
await agent.close();
console.log("hot reload works");
