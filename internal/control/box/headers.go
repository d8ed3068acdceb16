package box

import (
	"context"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/store"
)

// SetRequestHeaders replaces what is set on a box's HTTPS requests. It wakes the box only to have
// it trust the authority under which the node answers for those hosts.
func (s *Service) SetRequestHeaders(ctx context.Context, r api.RequestHeadersRequest) (*api.Done, error) {
	l, err := s.lockBox(ctx, r.ID, s.find)
	if err != nil {
		return nil, err
	}
	defer l.unlock()
	if err := admitToSealed(ctx, l.Box); err != nil {
		return nil, err
	}
	headers, err := s.Secrets.SealHeaders(l.AccountID, r.Rules)
	if err != nil {
		return nil, err
	}
	if len(r.Rules) > 0 && len(l.Box.Config.Wiring.Headers.Hosts) == 0 {
		if err = l.wake(ctx); err == nil {
			err = l.trustAuthority(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	config := l.Box.Config // only now, since a wake changes it
	config.Wiring.Headers = headers
	if err := l.reconfigure(ctx, config); err != nil {
		return nil, err
	}
	l.record(ctx, l.Conversation, store.Step{Kind: "wire", Summary: "request headers", OK: true})
	return &api.Done{OK: true}, nil
}
