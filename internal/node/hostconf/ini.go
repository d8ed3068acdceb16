package hostconf

import "strings"

// parseINI reads "key = value" lines, as npm and Go write them. It stops at the first section.
func parseINI(text string) map[string]string {
	values := map[string]string{}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "[") {
			break
		}
		if key, value, ok := strings.Cut(line, "="); ok && !isComment(line) {
			values[unquote(key)] = unquote(value)
		}
	}
	return values
}

// parsePipConf reads Python's form of INI into "section.key": a colon may stand for the equals
// sign, and a line that is indented further continues a value.
func parsePipConf(text string) map[string]string {
	values := map[string]string{}
	var section, key string
	keyIndent := 0
	for raw := range strings.Lines(text) {
		line := strings.TrimSpace(raw)
		indent := len(raw) - len(strings.TrimLeft(raw, " \t"))
		switch cut := strings.IndexAny(line, "=:"); {
		case line == "" || isComment(line):
		case key != "" && indent > keyIndent:
			values[key] = strings.TrimSpace(values[key] + " " + line)
		case line[0] == '[':
			section, _, _ = strings.Cut(line[1:], "]")
			key = ""
		case cut > 0:
			name := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(line[:cut])), "_", "-")
			key, keyIndent = section+"."+name, indent
			values[key] = strings.TrimSpace(line[cut+1:])
		}
	}
	return values
}

func isComment(line string) bool { return strings.HasPrefix(line, "#") || strings.HasPrefix(line, ";") }

// unquote strips a value's quotes, or else a comment that follows it after a space.
func unquote(value string) string {
	value = strings.TrimSpace(value)
	if value != "" && (value[0] == '"' || value[0] == '\'') {
		if inner, _, closed := strings.Cut(value[1:], value[:1]); closed {
			return inner
		}
	}
	for _, mark := range []string{" #", " ;", "\t#", "\t;"} {
		value, _, _ = strings.Cut(value, mark)
	}
	return strings.TrimSpace(value)
}
