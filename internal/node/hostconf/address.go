package hostconf

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

var hostPattern = regexp.MustCompile(`^[\w:][\w.:-]*$`)

var defaultPorts = map[string]string{
	"http": "80", "https": "443", "socks4": "1080", "socks4a": "1080", "socks5": "1080", "socks5h": "1080",
}

// address restates a mirror's or a proxy's URL for a box, and allows its endpoint. It gives "" for
// what a box cannot use, and for anything in which credentials cannot be told from the rest.
func (r *reader) address(raw string) string {
	raw = strings.TrimSpace(raw)
	u, err := url.Parse(raw)
	if err != nil || defaultPorts[u.Scheme] == "" || !hostPattern.MatchString(u.Hostname()) || strings.ContainsAny(raw, "\" \t") {
		return ""
	}
	// A bare / ? or # in a password or a token ends the host early, so the rest would pass for a path.
	plainHost := strings.Contains(u.Host, ".") && !strings.Contains(u.Host, ":")
	if !plainHost && strings.Contains(u.EscapedPath()+u.RawQuery+u.Fragment, "@") {
		return ""
	}
	port, err := strconv.ParseUint(cmp.Or(u.Port(), defaultPorts[u.Scheme]), 10, 16)
	if err != nil || port == 0 {
		return ""
	}
	if r.forBuild {
		return raw
	}
	host := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	if isLoopback(host) {
		host = HostName
		u.Host = strings.TrimSuffix(HostName+":"+u.Port(), ":")
	}
	r.allow(net.JoinHostPort(host, strconv.FormatUint(port, 10)))
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}).String()
}

// addressOr is address for a setting in which the scheme may be left out.
func (r *reader) addressOr(scheme, raw string) string {
	if raw = strings.TrimSpace(raw); !strings.Contains(raw, "://") {
		raw = scheme + "://" + raw
	}
	return r.address(raw)
}

func isLoopback(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.Unmap().IsLoopback() || ip.IsUnspecified()
	}
	return host == "localhost" || strings.HasSuffix(host, ".localhost")
}

// hostList restates a list of host names, such as pip's trusted hosts.
func hostList(hosts []string) []string {
	var out []string
	for _, entry := range hosts {
		out = append(out, entry)
		if u, err := url.Parse("//" + entry); err == nil && isLoopback(u.Hostname()) {
			out = append(out, strings.TrimSuffix(HostName+":"+u.Port(), ":"))
		}
	}
	return out
}
