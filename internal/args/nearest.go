package args

import "strings"

// Suggest is the remedy for a wrong name.
func Suggest(wrong string, known []string) string {
	choices := "one of: " + strings.Join(known, ", ")
	if near := Nearest(wrong, known); near != "" {
		return "did you mean " + near + "? Use " + choices
	}
	return "use " + choices
}

// Nearest gives the known name that a wrong one was most likely meant to be, or "".
func Nearest(wrong string, known []string) string {
	const longest = 64
	plain := strings.NewReplacer("_", "", "-", "")
	wrong = plain.Replace(strings.ToLower(wrong[:min(len(wrong), longest)]))
	nearest, least := "", 3
	for _, name := range known {
		have := plain.Replace(strings.ToLower(name))
		edits := distance(wrong, have)
		if min(len(wrong), len(have)) >= 3 && (strings.HasPrefix(have, wrong) || strings.HasSuffix(have, wrong)) {
			edits = min(edits, 1)
		}
		if edits < least && 2*edits < len(have) {
			nearest, least = name, edits
		}
	}
	return nearest
}

// distance counts the insertions, deletions and replacements that turn a into b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
