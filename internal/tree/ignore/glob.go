package ignore

import "strings"

// Both matchers go back only to the latest star, so no pattern takes exponential time.

func isDoubleStar(segment string) bool {
	return len(segment) >= 2 && segment[0] == '*' && strings.Trim(segment, "*") == ""
}

func matchPath(segments []string, path string) bool {
	next, star, starPath := 0, -1, ""
	for path != "" {
		name, rest, _ := strings.Cut(path, "/")
		switch {
		case next < len(segments) && isDoubleStar(segments[next]):
			next++
			star, starPath = next, path
		case next < len(segments) && matchName(segments[next], name):
			next, path = next+1, rest
		case star >= 0:
			_, starPath, _ = strings.Cut(starPath, "/")
			next, path = star, starPath
		default:
			return false
		}
	}
	return next == len(segments)
}

func matchName(glob, name string) bool {
	if suffix, ok := strings.CutPrefix(glob, "*"); ok && !strings.ContainsAny(suffix, `*?[\`) {
		return strings.HasSuffix(name, suffix)
	}
	g, n, star, starName := 0, 0, -1, 0
	for n < len(name) {
		if g < len(glob) && glob[g] == '*' {
			g++
			star, starName = g, n
		} else if width := matchByte(glob[g:], name[n]); width > 0 {
			g, n = g+width, n+1
		} else if star >= 0 {
			starName++
			g, n = star, starName
		} else {
			return false
		}
	}
	return strings.Trim(glob[g:], "*") == ""
}

// matchByte returns how much of glob's start matches b, or 0.
func matchByte(glob string, b byte) int {
	switch {
	case glob == "":
	case glob[0] == '[':
		if width, matched := matchSet(glob, b); matched {
			return width
		}
	case glob[0] == '\\':
		if len(glob) > 1 && glob[1] == b {
			return 2
		}
	case glob[0] == '?' || glob[0] == b:
		return 1
	}
	return 0
}

// matchSet reads the bracket expression that starts glob. Its width is 0 if it is never closed.
func matchSet(glob string, b byte) (width int, matched bool) {
	i := 1
	negated := len(glob) > 1 && (glob[1] == '!' || glob[1] == '^')
	if negated {
		i++
	}
	for first := i; i < len(glob); i++ {
		if glob[i] == ']' && i > first {
			return i + 1, matched != negated
		}
		if rest, ok := strings.CutPrefix(glob[i:], "[:"); ok {
			if class, _, closed := strings.Cut(rest, ":]"); closed {
				matched = matched || inClass(class, b)
				i += len(class) + 3
				continue
			}
		}
		i = skipEscape(glob, i)
		low, high := glob[i], glob[i]
		if i+2 < len(glob) && glob[i+1] == '-' && glob[i+2] != ']' {
			i = skipEscape(glob, i+2)
			high = glob[i]
		}
		matched = matched || b == low || (low <= b && b <= high)
	}
	return 0, false
}

// splitGlob cuts at each slash, escaped or not, that is outside brackets.
func splitGlob(glob string) (segments []string) {
	start := 0
	for i := 0; i < len(glob); i++ {
		end := i
		if glob[i] == '[' {
			width, _ := matchSet(glob[i:], 0)
			if width == 0 {
				break // it matches nothing
			}
			i += width - 1
		} else if i = skipEscape(glob, i); glob[i] == '/' {
			segments, start = append(segments, glob[start:end]), i+1
		}
	}
	return append(segments, glob[start:])
}

func skipEscape(glob string, i int) int {
	if glob[i] == '\\' && i+1 < len(glob) {
		return i + 1
	}
	return i
}

func inClass(class string, b byte) bool {
	var ranges string // pairs of first and last byte
	switch class {
	case "alnum":
		ranges = "09AZaz"
	case "alpha":
		ranges = "AZaz"
	case "blank":
		ranges = "  \t\t"
	case "cntrl":
		ranges = "\x00\x1f\x7f\x7f"
	case "digit":
		ranges = "09"
	case "graph":
		ranges = "!~"
	case "lower":
		ranges = "az"
	case "print":
		ranges = " ~"
	case "punct":
		ranges = "!/:@[`{~"
	case "space":
		ranges = "  \t\n\r\r"
	case "upper":
		ranges = "AZ"
	case "xdigit":
		ranges = "09AFaf"
	}
	for ; ranges != ""; ranges = ranges[2:] {
		if ranges[0] <= b && b <= ranges[1] {
			return true
		}
	}
	return false
}
