package catalog

import (
	"github.com/sandlot/sandlot/internal/control/op"
)

func keyOps(s Services) []*op.Op {
	return []*op.Op{
		op.New(op.Spec{Name: "key_create", Route: "POST /v1/keys", Risk: op.Write, Help: "Make an API key, which is shown only now."}, s.Accounts.CreateKey),
		op.New(op.Spec{Name: "key_list", Route: "GET /v1/keys", Risk: op.Read, Help: "List the keys and connected apps that still work."}, s.Accounts.ListKeys),
		op.New(op.Spec{Name: "key_revoke", Route: "DELETE /v1/keys/{keyId}", Risk: op.Destructive, Personal: true, Serves: anyTool,
			Help: "End a key or an app's grant, with its streams and the keys that it made."}, s.Accounts.RevokeKey),
		op.New(op.Spec{Name: "audit", Route: "GET /v1/audit", Risk: op.Read, Help: "Read the audit log, as an owner or with an owner's key."}, s.Audit.List),
	}
}
