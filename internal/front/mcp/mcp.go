// Package mcp serves the tools over streamable HTTP, with no sessions.
package mcp

import (
	"context"
	"encoding/json"
	"net/http"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/args"
	"github.com/sandlot/sandlot/internal/control/account"
	"github.com/sandlot/sandlot/internal/control/op"
	"github.com/sandlot/sandlot/internal/mcptools"
)

// New gives the handler of /mcp. A request must come with its caller in its context.
func New(registry *op.Registry, version string) http.Handler {
	server := mcptools.NewServer(registry.Tools(), version, func(ctx context.Context, name string, arguments json.RawMessage) (api.ToolResult, error) {
		given, err := args.Parse(arguments)
		if err != nil {
			return api.ToolResult{}, err
		}
		return registry.CallTool(ctx, account.From(ctx), name, given)
	})
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, PropagateRequestCancellation: true, MaxRequestBodyBytes: api.MaxRequestBytes,
		// Every request has a bearer key, which a rebinding page lacks, and the check would refuse a reverse proxy.
		DisableLocalhostProtection: true,
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The SDK refuses a client that accepts only JSON, though a tool's reply is always that.
		r.Header.Add("Accept", "application/json, text/event-stream")
		handler.ServeHTTP(w, r)
	})
}
