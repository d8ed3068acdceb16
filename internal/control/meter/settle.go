package meter

import (
	"context"
	"errors"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/store"
)

// Count adds use that nothing else records, in the kind's smallest unit. It never waits. A crash
// or a failed write loses what was counted since the last reading, and so cannot count it twice.
func (s *Service) Count(accountID, kind string, amount int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counted[tally{accountID, kind}] += amount
}

// CountLogs counts a stored batch of logs.
func (s *Service) CountLogs(accountID string, bytes int64) { s.Count(accountID, api.UsageLogs, bytes) }

// Settle charges all use up to now, but for storage.
func (s *Service) Settle(ctx context.Context) error { return s.settleUnlessWithin(ctx, 0) }

func (s *Service) settleUnlessWithin(ctx context.Context, fresh time.Duration) error {
	s.settling.Lock()
	defer s.settling.Unlock()
	if time.Since(s.settledAt) < fresh {
		return nil
	}
	s.settledAt = time.Now()
	if err := s.ReadPolicy(ctx); err != nil {
		return err
	}
	return errors.Join(s.meterBoxTime(ctx), s.meterDeviceTime(ctx), s.meterOutbound(ctx), s.meterCounted(ctx))
}

func (s *Service) meterBoxTime(ctx context.Context) error {
	rates := s.policy.Load().Rates
	boxes, err := s.Store.UnmeteredBoxes(ctx)
	for _, b := range boxes {
		chargedMs, size := max(chargeable(rates, b.AwakeMs), b.ChargedMs), b.Config.MeteredSize()
		// The difference of two totals, so that the cost does not depend on when the readings fell.
		before, _ := boxTime.cost(b.ChargedMs*size, rates.Prices[boxTime.name], 0)
		after, _ := boxTime.cost(chargedMs*size, rates.Prices[boxTime.name], 0)
		charge := store.Charge{AccountID: b.AccountID, KeyID: b.KeyID, BoxID: b.ID, Kind: boxTime.name, Amount: (chargedMs - b.ChargedMs) * size, Cost: after - before}
		if err := s.Store.MeterBox(ctx, b, chargedMs, charge); err != nil && !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
	return err
}

func (s *Service) meterDeviceTime(ctx context.Context) error {
	price := s.policy.Load().Prices[deviceTime.name]
	leases, err := s.Store.UnchargedDeviceLeases(ctx)
	for _, l := range leases {
		before, _ := deviceTime.cost(l.ChargedMs, price, 0)
		after, _ := deviceTime.cost(l.HeldMs, price, 0)
		charge := store.Charge{AccountID: l.AccountID, KeyID: l.KeyID, BoxID: l.BoxID, Kind: deviceTime.name, Amount: l.HeldMs - l.ChargedMs, Cost: after - before}
		if err := s.Store.MeterDeviceLease(ctx, l, charge); err != nil && !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
	return err
}

func (s *Service) meterOutbound(ctx context.Context) error {
	sent, failure := s.Node.TakeOutbound(ctx)
	for id, bytes := range sent {
		b, err := s.Store.BoxMeter(ctx, id)
		if err == nil {
			charge := s.charge(b.AccountID, outbound, bytes)
			charge.KeyID, charge.BoxID = b.KeyID, id
			err = s.Store.AddOutbound(ctx, charge)
		}
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			failure = err
		}
	}
	return failure
}

func (s *Service) meterCounted(ctx context.Context) (failure error) {
	s.mu.Lock()
	counted := s.counted
	s.counted = map[tally]int64{}
	s.mu.Unlock()
	for of, amount := range counted {
		if k, known := kindNamed(of.kind); known && amount > 0 {
			if err := s.Store.AddCharge(ctx, s.charge(of.accountID, k, amount)); err != nil {
				failure = err
			}
		}
	}
	return failure
}
