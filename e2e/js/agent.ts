// An agent's connection to Sandlot, through each of the official MCP SDK's two generations.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import * as current from "@modelcontextprotocol/client";
import { StdioClientTransport as CurrentStdio } from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

export interface Agent {
  listTools(): Promise<{ tools: { name: string }[] }>;
  callTool(call: { name: string; arguments: Record<string, unknown> }): Promise<Record<string, unknown>>;
  close(): Promise<void>;
}

export function readConfig(file: string) {
  const { url, apiKey } = JSON.parse(readFileSync(file, "utf8")) as { url: string; apiKey: string };
  return { url, headers: { Authorization: `Bearer ${apiKey}` } };
}

/** sdk is "v1", which makes the older handshake, or "v2", held to the stateless revision. */
export async function connect(sdk: string, transport: string, program: string, configFile: string): Promise<Agent> {
  const { url, headers } = readConfig(configFile);
  const info = { name: "sandlot-e2e", version: "1" };
  const adapter = { command: program, args: ["mcp", "--config", configFile] };
  const http = [new URL("/mcp", url), { requestInit: { headers } }] as const;
  if (sdk === "v1") {
    const client = new Client(info);
    await client.connect(transport === "stdio" ? new StdioClientTransport(adapter) : new StreamableHTTPClientTransport(...http));
    return client;
  }
  const client = new current.Client(info, { versionNegotiation: { mode: { pin: "2026-07-28" } } });
  await client.connect(transport === "stdio" ? new CurrentStdio(adapter) : new current.StreamableHTTPClientTransport(...http));
  return client;
}

/** Calls a tool that must succeed. */
export async function call(agent: Agent, tool: string, args: Record<string, unknown>): Promise<Record<string, unknown>> {
  const result = await agent.callTool({ name: `sandbox_${tool}`, arguments: args });
  assert.ok(!result.isError, JSON.stringify(result.content));
  return result.structuredContent as Record<string, unknown>;
}
