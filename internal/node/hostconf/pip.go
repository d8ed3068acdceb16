package hostconf

import (
	"cmp"
	"context"
	"maps"
	"strings"
)

// pipDefaults prints pip's default index, and the host from which that index serves its files.
const pipDefaults = "from pip._internal.models.index import PyPI; print(PyPI.simple_url, PyPI.file_storage_domain)"

func (r *reader) pip(ctx context.Context) {
	written := map[string]string{}
	for _, path := range []string{
		"/etc/xdg/pip/pip.conf", "/etc/pip.conf", "~/.pip/pip.conf", r.configHome() + "/pip/pip.conf", r.getenv("PIP_CONFIG_FILE"),
	} {
		maps.Copy(written, parsePipConf(r.readFile(path)))
	}
	get := func(key string) string {
		variable := "PIP_" + strings.ToUpper(strings.ReplaceAll(key, "-", "_"))
		return cmp.Or(r.getenv(variable), written["install."+key], written["global."+key])
	}
	var conf strings.Builder
	set := func(key string, values ...string) {
		if value := strings.Join(strings.Fields(strings.Join(values, " ")), " "); value != "" {
			conf.WriteString(key + " = " + value + "\n")
		}
	}
	for _, key := range []string{"index-url", "extra-index-url", "find-links"} {
		var addresses []string
		for raw := range strings.FieldsSeq(get(key)) {
			addresses = append(addresses, r.address(raw))
		}
		set(key, addresses...)
	}
	set("proxy", r.addressOr("http", get("proxy")))

	// pip trusts plain HTTP on loopback, which under its new name it would not recognise.
	trusted := hostList(strings.Fields(get("trusted-host")))
	if strings.Contains(conf.String(), "http://"+HostName) {
		trusted = append(trusted, HostName)
	}
	set("trusted-host", trusted...)
	if conf.Len() > 0 {
		r.setFile("/etc/pip.conf", "[global]\n"+conf.String())
	}
	r.trust(get("cert"))

	if get("index-url") == "" {
		for raw := range strings.FieldsSeq(r.ask(ctx, "python3", "-c", pipDefaults)) {
			r.addressOr("https", raw)
		}
	}
}
