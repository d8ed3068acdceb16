package network

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"
)

const (
	lookupTimeout  = 10 * time.Second
	connectTimeout = 30 * time.Second
	attemptTimeout = 4 * time.Second // for an address that has others behind it
	maxAddresses   = 8               // of each family, for one name
)

// destination is what a box asked for.
type destination struct {
	name string // empty when the box used a bare address
	addr netip.AddrPort
}

func (l *Link) destination(addr netip.AddrPort) destination {
	if !syntheticRange.Contains(addr.Addr()) {
		return destination{addr: addr}
	}
	return destination{name: l.names.nameAt(addr.Addr()), addr: addr}
}

func (d destination) String() string {
	if d.name == "" {
		return d.addr.String()
	}
	return fmt.Sprintf("%s:%d", d.name, d.addr.Port())
}

// route is the one decision about a flow that leaves the box. It gives the addresses to dial, in
// order, or a refusal. They are dialled as they are, so a name cannot be rebound after the check.
func (l *Link) route(ctx context.Context, to destination) ([]netip.AddrPort, error) {
	candidates := []netip.Addr{to.addr.Addr()}
	switch {
	case to.name != "":
		var err error
		if candidates, err = l.resolve(ctx, to.name); err != nil {
			return nil, err
		}
	case ownRange.Contains(to.addr.Addr()):
		return nil, refusal("this address belongs to the box's own network and no name stands for it; connect by name")
	}
	var allowed []netip.AddrPort
	var firstRefusal error
	for _, candidate := range candidates {
		addr := netip.AddrPortFrom(candidate, to.addr.Port())
		if err := l.host.judge(to, addr); err == nil {
			allowed = append(allowed, addr)
		} else if firstRefusal == nil {
			firstRefusal = err
		}
	}
	if len(allowed) == 0 {
		return nil, firstRefusal
	}
	return allowed, nil
}

// judge returns a refusal unless addr, one of the addresses behind to, may be dialled.
func (h *Host) judge(to destination, addr netip.AddrPort) error {
	class, err := classify(addr.Addr())
	switch {
	case err != nil:
		return refusal(fmt.Sprintf("the host could not look up its route to %s (%v); have the operator check its routing", addr.Addr(), err))
	case class.guard == open:
		return nil
	case class.guard == never:
		return refusal(fmt.Sprintf("%s is %s, which boxes cannot reach; use the address of one host", addr.Addr(), class.description))
	}
	for _, rule := range h.rules {
		covered := rule.covers(to.name, addr) || to.name == HostName && rule.covers("localhost", addr)
		if covered && (class.guard < exactRule || rule.exact()) && (class.guard < exactPortRule || rule.port != 0) {
			return nil
		}
	}
	return refusal(fmt.Sprintf("%s is %s; the operator can allow it with the rule %s", addr.Addr(), class.description, to))
}

// resolve gives at least one real address of a name, IPv4 first: a host's IPv6 is often broken.
func (l *Link) resolve(ctx context.Context, name string) ([]netip.Addr, error) {
	if name == HostName {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, nil
	}
	if addrs := l.names.recall(name); addrs != nil {
		return addrs, nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	found, err := l.host.resolver.LookupNetIP(ctx, "ip", name)
	if err != nil {
		return nil, err
	}
	var v4, v6 []netip.Addr
	for _, addr := range found {
		if addr = addr.Unmap().WithZone(""); addr.Is4() {
			v4 = append(v4, addr)
		} else {
			v6 = append(v6, addr)
		}
	}
	addrs := slices.Concat(v4[:min(len(v4), maxAddresses)], v6[:min(len(v6), maxAddresses)])
	if len(addrs) == 0 {
		return nil, fmt.Errorf("%s has no address", name)
	}
	if err := l.names.remember(name, addrs); err != nil {
		l.note(name, refusal("the name could not be saved with the box; have the operator check the free space in the data folder"))
		return nil, err
	}
	return addrs, nil
}

// connect routes a flow and dials the first of its addresses that answers.
func (l *Link) connect(network string, to destination) (Socket, error) {
	ctx, cancel := context.WithTimeout(l.ctx, connectTimeout)
	defer cancel()
	addrs, err := l.route(ctx, to)
	if err != nil {
		l.note(to.String(), err)
		return nil, err
	}
	for ; len(addrs) > 1; addrs = addrs[1:] {
		attempt, cancel := context.WithTimeout(ctx, attemptTimeout)
		socket, err := l.host.dial(attempt, network, addrs[0])
		cancel()
		if err == nil {
			return socket, nil
		}
	}
	return l.host.dial(ctx, network, addrs[0])
}
