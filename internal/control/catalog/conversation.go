package catalog

import (
	"github.com/sandlot/sandlot/internal/control/account"
	"github.com/sandlot/sandlot/internal/control/op"
)

func conversationOps(s account.Service) []*op.Op {
	return []*op.Op{
		op.New(op.Spec{Name: "heartbeat", Route: "POST /v1/conversations/{name}/heartbeat", Risk: op.Read, Serves: anyTool,
			Help: "Say that a conversation is still open. Adapters do so once a minute."}, s.Heartbeat),
		op.New(op.Spec{Name: "leave", Route: "POST /v1/conversations/{name}/leave", Risk: op.Read, Serves: anyTool, Help: "Say that a conversation has ended."}, s.Leave),
	}
}
