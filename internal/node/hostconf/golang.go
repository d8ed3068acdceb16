package hostconf

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"strings"
)

var goProxyEntry = regexp.MustCompile(`([^,|]+)([,|]?)`)

func (r *reader) golang(ctx context.Context) {
	names := []string{"GOPROXY", "GOSUMDB", "GONOPROXY", "GONOSUMDB", "GOPRIVATE", "GOINSECURE"}
	var effective map[string]string
	_ = json.Unmarshal([]byte(r.ask(ctx, "go", append([]string{"env", "-json"}, names...)...)), &effective)
	written := parseINI(r.readFile(cmp.Or(r.getenv("GOENV"), r.configHome()+"/go/env")))
	for _, name := range names {
		chosen := cmp.Or(r.getenv(name), written[name])
		value := cmp.Or(chosen, effective[name])
		switch name {
		case "GOPROXY":
			value = r.goProxy(value)
		case "GOSUMDB":
			value = r.goSumDB(value)
		}
		// A default is only allowed, not set: a variable would override `go env -w` in the box.
		if chosen != "" {
			r.setEnv(name, value)
		}
	}
}

// goProxy restates a list of proxies, keeping the separators, which say when Go falls back.
func (r *reader) goProxy(list string) string {
	var out strings.Builder
	for _, match := range goProxyEntry.FindAllStringSubmatch(list, -1) {
		entry := strings.TrimSpace(match[1])
		if entry != "direct" && entry != "off" {
			entry = r.addressOr("https", entry)
		}
		if entry != "" {
			out.WriteString(entry + match[2])
		}
	}
	return strings.TrimRight(out.String(), ",|")
}

// goSumDB restates "off", or "NAME[+KEY] [URL]".
func (r *reader) goSumDB(value string) string {
	fields := strings.Fields(value)
	switch {
	case len(fields) == 0 || fields[0] == "off":
		return value
	case len(fields) == 1:
		name, _, _ := strings.Cut(fields[0], "+")
		r.addressOr("https", name)
		return fields[0]
	}
	return strings.TrimSpace(fields[0] + " " + r.address(fields[1]))
}
