package node

import (
	"log/slog"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/node/network"
	"github.com/sandlot/sandlot/internal/nodeproto"
)

// A repeat that succeeded would tell the server that a policy is in force, while the box has its old one.
func TestANetworkThatWasRefusedIsRefusedAgain(t *testing.T) {
	n, b := &Node{log: slog.New(slog.DiscardHandler)}, &box{dir: t.TempDir(), link: new(network.Link)}
	spec := nodeproto.BoxSpec{Generation: 1, State: api.Frozen, Network: nodeproto.Network{Egress: api.Egress{Deny: []string{"not a rule"}}}}
	for try := range 2 {
		if _, err := n.change(t.Context(), b, spec); !api.IsType(err, api.Invalid) {
			t.Errorf("try %d gave %v", try+1, err)
		}
	}
}
