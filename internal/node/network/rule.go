package network

import (
	"net/netip"
	"strconv"
	"strings"

	"github.com/sandlot/sandlot/api"
)

const (
	maxNameLength = 253
	maxRuleLength = 300
)

// Rule allows a destination that boxes are refused by default. The zero Rule allows nothing.
type Rule struct {
	name     string // lower case, without a final dot
	wildcard bool   // names under name, not name itself
	prefix   netip.Prefix
	port     uint16 // 0: every port
}

// ParseRule reads a name, *.domain, IP address or CIDR range, each with an optional :port.
// An IPv6 address or range goes in brackets when it has a port.
func ParseRule(s string) (Rule, error) {
	if len(s) > maxRuleLength {
		return Rule{}, api.Errorf(api.Invalid, "a network rule is %d characters long; keep it within %d", len(s), maxRuleLength)
	}
	invalid := func(cause string) (Rule, error) {
		return Rule{}, api.Errorf(api.Invalid, "network rule %q %s; write it like db.corp:5432, *.corp, 10.0.0.7, 10.0.0.0/8:443 or [fd00::1]:80", s, cause)
	}
	var rule Rule
	host, port, hasPort := splitPort(strings.TrimSpace(s))
	if hasPort {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return invalid("has a port that is not a number from 1 to 65535")
		}
		rule.port = uint16(number)
	}
	if prefix, ok := parseRange(host); ok {
		rule.prefix = prefix
	} else if rule.name, rule.wildcard = strings.CutPrefix(canonicalName(host), "*."); !isHostName(rule.name) {
		return invalid("is not a name, an address or a range")
	}
	if !hasPort && (rule.name == HostName || rule.name == "localhost" || rule.prefix.Addr().IsLoopback()) {
		return Rule{}, api.Errorf(api.Invalid, "network rule %q would open every port of the host's loopback; name one, as in %s:5432", s, HostName)
	}
	return rule, nil
}

// String gives the rule in the form that ParseRule reads.
func (r Rule) String() string {
	host := r.name
	switch {
	case r.wildcard:
		host = "*." + r.name
	case r.prefix.IsSingleIP():
		host = r.prefix.Addr().String()
	case r.prefix.IsValid():
		host = r.prefix.String()
	}
	if r.port == 0 {
		return host
	}
	if r.prefix.Addr().Is6() {
		host = "[" + host + "]"
	}
	return host + ":" + strconv.Itoa(int(r.port))
}

// exact reports whether the rule stands for one name or one address.
func (r Rule) exact() bool {
	return r.prefix.IsSingleIP() || r.name != "" && !r.wildcard
}

// covers reports whether the rule matches addr, which the box reached by name unless that is empty.
func (r Rule) covers(name string, addr netip.AddrPort) bool {
	switch {
	case r.port != 0 && r.port != addr.Port():
		return false
	case r.prefix.IsValid():
		return r.prefix.Contains(addr.Addr())
	case r.wildcard:
		return strings.HasSuffix(name, "."+r.name)
	}
	return name != "" && name == r.name
}

func splitPort(s string) (host, port string, hasPort bool) {
	if inner, ok := strings.CutPrefix(s, "["); ok {
		if host, port, ok = strings.Cut(inner, "]:"); ok {
			return host, port, true
		}
		if host, ok = strings.CutSuffix(inner, "]"); ok {
			return host, "", false
		}
	}
	if strings.Count(s, ":") != 1 {
		return s, "", false
	}
	return strings.Cut(s, ":")
}

func parseRange(s string) (netip.Prefix, bool) {
	if addr, err := netip.ParseAddr(s); err == nil && addr.Zone() == "" {
		addr = addr.Unmap()
		return netip.PrefixFrom(addr, addr.BitLen()), true
	}
	prefix, err := netip.ParsePrefix(s)
	if err != nil {
		return netip.Prefix{}, false
	}
	if prefix = prefix.Masked(); prefix.Addr().Is4In6() {
		prefix = netip.PrefixFrom(prefix.Addr().Unmap(), prefix.Bits()-96)
	}
	return prefix, true
}

func canonicalName(name string) string {
	return strings.ToLower(strings.TrimSuffix(name, "."))
}

// isHostName rejects a numeric last label too: resolvers read such a name as an address.
func isHostName(name string) bool {
	if len(name) > maxNameLength {
		return false
	}
	var last string
	for last = range strings.SplitSeq(name, ".") {
		if last == "" || len(last) > 63 || strings.Trim(last, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return false
		}
	}
	return strings.Trim(last, "0123456789") != ""
}
