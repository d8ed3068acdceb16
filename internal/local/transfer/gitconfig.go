package transfer

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// boxConfig makes the box's .git/config from `git config -z --list`. It copies only settings that
// are named here, so no credential, helper, hook path or filter command can come along.
func boxConfig(listing string) (config string, partialClone bool) {
	var lines []string
	single := map[string]int{} // where each single-valued key is in lines; the last value counts
	version := 0
	for _, setting := range splitNul(listing) {
		key, value, hasValue := strings.Cut(setting, "\n")
		section, rest, _ := strings.Cut(key, ".")
		dot := strings.LastIndexByte(rest, '.')
		subsection, name := rest[:max(dot, 0)], rest[dot+1:]
		kind := section + "." + name
		if subsection != "" {
			kind = section + ".*." + name
		}
		if !hasValue {
			value = "true"
		}
		switch kind {
		case "user.name", "user.email", "core.filemode", "core.autocrlf", "core.eol", "branch.*.merge", "remote.*.fetch":
		case "remote.*.url", "remote.*.pushurl", "branch.*.remote":
			if value = withoutCredentials(value); value == "" {
				continue
			}
		case "extensions.objectformat":
			version = 1
		case "remote.*.promisor", "extensions.partialclone":
			partialClone = true
			continue
		default:
			continue
		}
		if subsection != "" {
			section += " " + quoteConfig(subsection)
		}
		line := fmt.Sprintf("[%s]\n\t%s = %s\n", section, name, quoteConfig(value))
		if at, seen := single[key]; seen && !strings.HasPrefix(kind, "remote.") {
			lines[at] = line
		} else {
			single[key], lines = len(lines), append(lines, line)
		}
	}
	config = fmt.Sprintf("[core]\n\trepositoryformatversion = %d\n\tbare = false\n\tlogallrefupdates = true\n", version)
	heading := "[core]"
	for _, line := range lines {
		next, setting, _ := strings.Cut(line, "\n")
		if next != heading {
			config, heading = config+next+"\n", next
		}
		config += setting
	}
	return config, partialClone
}

func quoteConfig(value string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(value) + `"`
}

// withoutCredentials returns a remote's address without its secrets, or "" if it cannot tell
// where they would be.
func withoutCredentials(address string) string {
	scheme, _, isURL := strings.Cut(address, "://")
	if !isURL {
		user, _, hasUser := strings.Cut(address, "@") // as in git@host:path
		if strings.Contains(address, "::") || (hasUser && strings.Contains(user, ":")) {
			return ""
		}
		return address
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Opaque != "" || (parsed.Host == "" && scheme != "file") {
		return ""
	}
	user := parsed.User
	parsed.User, parsed.RawQuery, parsed.Fragment = nil, "", ""
	// Over HTTP the user name is often the token itself; over SSH it is just "git".
	if user != nil && slices.Contains([]string{"ssh", "git+ssh", "ssh+git"}, scheme) {
		parsed.User = url.User(user.Username())
	}
	return parsed.String()
}
