package hostconf

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const yarnrc = "/usr/local/share/.yarnrc"

var (
	npmRegistryKey = regexp.MustCompile(`^(@[\w.-]+:)?registry$`)
	npmVariable    = regexp.MustCompile(`\$\{\w+\}`)
	yarnRegistry   = regexp.MustCompile(`(?m)^"?registry"?[ \t]+(.+)`)
	yarnServer     = regexp.MustCompile(`(?m)^npmRegistryServer:(.+)`)
)

// npm covers pnpm and yarn too. Files stay a file and variables stay variables, so that a
// project's own .npmrc has the same rank in a box as on the host.
func (r *reader) npm(ctx context.Context) {
	variables := map[string]string{}
	for _, variable := range r.Env {
		name, value, _ := strings.Cut(variable, "=")
		if key, ok := strings.CutPrefix(strings.ToLower(name), "npm_config_"); ok && value != "" {
			if !strings.ContainsAny(key, "@/") {
				key = strings.ReplaceAll(key, "_", "-")
			}
			variables[key] = value
		}
	}
	// Only npm knows its default registry, and where its global file is.
	var effective struct{ Registry, Globalconfig string }
	_ = json.Unmarshal([]byte(r.ask(ctx, "npm", "config", "list", "--json", "--logs-max=0", "--no-update-notifier")), &effective)

	written := map[string]string{}
	for _, path := range []string{
		cmp.Or(variables["globalconfig"], effective.Globalconfig, "/etc/npmrc"),
		r.configHome() + "/pnpm/rc",
		cmp.Or(variables["userconfig"], "~/.npmrc"),
	} {
		maps.Copy(written, parseINI(r.readFile(path)))
	}
	for key, value := range variables {
		if strings.ContainsAny(key, "@/") { // a shell would drop a variable of this name
			written[key] = value
		} else {
			r.setEnv("npm_config_"+strings.ReplaceAll(key, "-", "_"), r.npmSetting(key, value))
		}
	}
	var npmrc strings.Builder
	for _, key := range slices.Sorted(maps.Keys(written)) {
		written[key] = npmVariable.ReplaceAllStringFunc(written[key], func(ref string) string { return r.getenv(ref[2 : len(ref)-1]) })
		if value := r.npmSetting(key, written[key]); value != "" {
			npmrc.WriteString(key + "=" + value + "\n")
		}
	}
	if npmrc.Len() > 0 {
		r.setFile("/etc/npmrc", npmrc.String())
		r.setEnv("npm_config_globalconfig", "/etc/npmrc")
	}

	// Yarn 1 follows npm, since the host's network may not serve its own default. This is where it
	// looks when run by root; the variable YARN_REGISTRY would stop Yarn 2 and 3.
	registry := r.address(cmp.Or(variables["registry"], written["registry"], effective.Registry))
	if registry = cmp.Or(r.yarnSetting("YARN_REGISTRY", "~/.yarnrc", yarnRegistry), registry); registry != "" {
		r.setFile(yarnrc, "registry \""+registry+"\"\n")
	}
	r.setEnv("YARN_NPM_REGISTRY_SERVER", r.yarnSetting("YARN_NPM_REGISTRY_SERVER", "~/.yarnrc.yml", yarnServer))
}

// npmSetting gives the value that a box inherits, or "".
func (r *reader) npmSetting(key, value string) string {
	switch {
	case strings.ContainsAny(value, "\n\x00"):
	case npmRegistryKey.MatchString(key):
		return r.address(value)
	case (key == "proxy" || key == "https-proxy") && value != "false" && value != "null":
		return r.addressOr("http", value)
	case key == "noproxy":
		return strings.Join(hostList(strings.Split(value, ",")), ",")
	case key == "strict-ssl":
		return value
	case key == "cafile":
		r.trust(value)
	case r.forBuild && strings.HasPrefix(key, "//"): // a registry's credentials
		return value
	}
	return ""
}

func (r *reader) yarnSetting(variable, path string, line *regexp.Regexp) string {
	value := r.getenv(variable)
	if match := line.FindStringSubmatch(r.readFile(path)); value == "" && match != nil {
		value = unquote(match[1])
	}
	return r.address(value)
}
