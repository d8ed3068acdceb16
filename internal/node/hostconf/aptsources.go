package hostconf

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// imageSuite is the Debian release of the default image, whatever the host's own is.
const imageSuite = "bookworm"

// aptSource is one suite of one repository.
type aptSource struct {
	uri, suite string
	components []string
	signedBy   string
}

// debianSources gives a sources.list for the image's release on the host's Debian mirrors, or ""
// if it has none, as on Ubuntu. Other repositories are left out: a box lacks their keys.
func (r *reader) debianSources() string {
	sources := r.aptSources()
	var list strings.Builder
	for _, pocket := range []string{"", "-updates", "-security"} {
		for _, source := range sources {
			if !strings.HasSuffix(source.suite, pocket) || (pocket == "" && strings.Contains(source.suite, "-")) {
				continue
			}
			if uri := r.address(r.firstMirror(source.uri)); uri != "" {
				fmt.Fprintf(&list, "deb %s %s%s %s\n", uri, imageSuite, pocket, strings.Join(debianComponents(source), " "))
				break
			}
		}
		if list.Len() == 0 {
			return "" // updates are no use without the release itself
		}
	}
	return list.String()
}

// aptSources lists the sources that serve Debian itself, the likeliest first.
func (r *reader) aptSources() []aptSource {
	if chosen := r.getenv("SANDLOT_DEBIAN_MIRROR"); chosen != "" {
		var sources []aptSource
		for i, uri := range strings.Fields(chosen) {
			sources = append(sources, aptSource{uri: uri, suite: []string{imageSuite, imageSuite + "-security"}[min(i, 1)], components: []string{"main"}})
		}
		return sources
	}
	release := parseINI(cmp.Or(r.readFile("/etc/os-release"), r.readFile("/usr/lib/os-release")))
	if release["ID"] == "ubuntu" || strings.Contains(release["ID_LIKE"], "ubuntu") {
		return nil
	}
	sources := parseSourcesList(r.readFile("/etc/apt/sources.list"))
	for _, path := range append([]string{"/etc/apt/sources.list.d/debian.sources"}, r.list("/etc/apt/sources.list.d")...) {
		switch {
		case strings.HasSuffix(path, ".list"):
			sources = append(sources, parseSourcesList(r.readFile(path))...)
		case strings.HasSuffix(path, ".sources"):
			sources = append(sources, parseDeb822(r.readFile(path))...)
		}
	}
	suites := []string{imageSuite, release["VERSION_CODENAME"], "oldstable", "stable", "testing", "unstable", "sid"}
	sources = slices.DeleteFunc(sources, func(s aptSource) bool {
		suite := strings.TrimSuffix(strings.TrimSuffix(s.suite, "-updates"), "-security")
		return !slices.Contains(suites, suite) || !slices.Contains(s.components, "main") ||
			(s.signedBy != "" && !strings.Contains(s.signedBy, "debian-archive-"))
	})
	// Vendors call their own suites "stable", and seldom by Debian's codename.
	slices.SortStableFunc(sources, func(a, b aptSource) int {
		rank := func(s aptSource) int {
			suite, _, _ := strings.Cut(s.suite, "-")
			return slices.Index(suites, suite)
		}
		return rank(a) - rank(b)
	})
	return sources
}

func debianComponents(source aptSource) []string {
	return slices.DeleteFunc([]string{"main", "contrib", "non-free", "non-free-firmware"}, func(name string) bool {
		return !slices.Contains(source.components, name)
	})
}

// firstMirror follows a mirror+file: URI, as Debian's cloud images have.
func (r *reader) firstMirror(uri string) string {
	path, isList := strings.CutPrefix(uri, "mirror+file:")
	if !isList {
		return uri
	}
	for line := range strings.Lines(r.readFile(path)) {
		if fields := strings.Fields(line); len(fields) > 0 && strings.HasPrefix(fields[0], "http") {
			return fields[0]
		}
	}
	return ""
}

var (
	sourceLine = regexp.MustCompile(`(?m)^[ \t]*deb[ \t]+(?:\[([^\]\n]*)\][ \t]*)?([^#\n]+)`)
	signedBy   = regexp.MustCompile(`signed-by=(\S+)`)
)

// parseSourcesList reads apt's one-line format.
func parseSourcesList(text string) []aptSource {
	var sources []aptSource
	for _, match := range sourceLine.FindAllStringSubmatch(text, -1) {
		fields := strings.Fields(match[2])
		if len(fields) < 3 {
			continue
		}
		source := aptSource{uri: strings.Trim(fields[0], `"`), suite: fields[1], components: fields[2:]}
		if key := signedBy.FindStringSubmatch(match[1]); key != nil {
			source.signedBy = key[1]
		}
		sources = append(sources, source)
	}
	return sources
}

// parseDeb822 reads apt's format of stanzas.
func parseDeb822(text string) []aptSource {
	var sources []aptSource
	stanza, field := map[string]string{}, ""
	for line := range strings.SplitSeq(text+"\n", "\n") {
		switch {
		case strings.HasPrefix(line, "#"):
		case strings.TrimSpace(line) == "":
			sources = append(sources, stanzaSources(stanza)...)
			clear(stanza)
		case line[0] == ' ' || line[0] == '\t':
			stanza[field] += line
		default:
			name, value, _ := strings.Cut(line, ":")
			field = strings.ToLower(strings.TrimSpace(name))
			stanza[field] = value
		}
	}
	return sources
}

func stanzaSources(stanza map[string]string) []aptSource {
	disabled := slices.Contains([]string{"no", "false", "off", "0"}, strings.ToLower(strings.TrimSpace(stanza["enabled"])))
	if disabled || !slices.Contains(strings.Fields(stanza["types"]), "deb") {
		return nil
	}
	var sources []aptSource
	for uri := range strings.FieldsSeq(stanza["uris"]) {
		for suite := range strings.FieldsSeq(stanza["suites"]) {
			sources = append(sources, aptSource{uri, suite, strings.Fields(stanza["components"]), strings.TrimSpace(stanza["signed-by"])})
		}
	}
	return sources
}
