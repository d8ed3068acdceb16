package hostconf

import (
	"context"
	"fmt"
	"regexp"
	"strings"
)

// aptOption matches the lines of `apt-config dump` that say how to reach a mirror.
var aptOption = regexp.MustCompile(`(?im)^(Acquire::(?:https?::(?:[\w.-]+::)?(?:Proxy(?:::[\w.-]+)?|Verify-Peer|Verify-Host|CaInfo)|Check-Valid-Until|Check-Date|ForceIPv4)) "([^"\n]+)";$`)

func (r *reader) apt(ctx context.Context) {
	var conf strings.Builder
	for _, match := range aptOption.FindAllStringSubmatch(r.ask(ctx, "apt-config", "dump"), -1) {
		name, value := match[1], match[2]
		switch lower := strings.ToLower(name); {
		case strings.HasSuffix(lower, "::cainfo"):
			r.trust(value)
			continue
		case strings.Contains(lower, "::proxy") && value != "DIRECT" && value != "false":
			value = r.address(value)
		}
		if value == "" {
			continue
		}
		fmt.Fprintf(&conf, "%s \"%s\";\n", name, value)
		if option, host, perHost := strings.Cut(name, "::Proxy::"); perHost && isLoopback(host) {
			fmt.Fprintf(&conf, "%s::Proxy::%s \"%s\";\n", option, HostName, value)
		}
	}
	r.setFile("/etc/apt/apt.conf.d/90sandlot-host", conf.String())
	r.setFile("/etc/apt/sources.list", r.debianSources())

	if r.forBuild {
		var auth strings.Builder
		for _, path := range append([]string{"/etc/apt/auth.conf"}, r.list("/etc/apt/auth.conf.d")...) {
			if strings.HasSuffix(path, ".conf") {
				auth.WriteString(r.readFile(path) + "\n")
			}
		}
		r.setFile("/etc/apt/auth.conf", strings.TrimSpace(auth.String()))
	}
}
