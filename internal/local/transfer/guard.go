package transfer

import (
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/sandlot/sandlot/internal/tree"
)

// gitData is the part of a .git folder that cannot make git run a command or read elsewhere.
var gitData = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(HEAD|index|packed-refs|shallow|objects|objects/([0-9a-f]{2}|pack)(/[^/]+)?|(refs|logs)(/.+)?)$`)
})

// guard decides which of a box's paths a pull may write. Git runs what .git/config and .git/hooks
// tell it to, so a box never writes those, nor anything in a repository that was here before.
type guard struct {
	root    *tree.Dir
	newGits map[string]bool // .git folders that this pull made
}

// refuse returns the part of e's path that is refused and why, or two empty strings.
func (g *guard) refuse(verb tree.Verb, e *tree.Entry) (path, reason string) {
	if !tree.Nameable(e.Path) {
		return e.Path, "this system cannot hold such a name"
	}
	for name := range strings.SplitSeq(e.Path, "/") {
		path = tree.Join(path, name)
		if folded := foldName(name); folded == tree.OwnFolder || folded == "sbx~1" || tree.IsTemp(folded) {
			return path, "Sandlot's own"
		}
		if !isGitName(name) {
			continue
		}
		inside, _ := tree.Beneath(path, e.Path)
		if name == ".git" && inside == "" && verb == tree.Put && e.Kind == tree.Folder && g.lacks(path) {
			g.newGits[path] = true
			return "", ""
		}
		if !g.newGits[path] {
			return path, "a pull never changes a repository on this computer; move commits with git bundle or git push"
		}
		if verb != tree.Put || e.Kind == tree.Symlink || !gitData().MatchString(inside) {
			first, _, _ := strings.Cut(inside, "/")
			return tree.Join(path, first), "a repository's settings and hooks are not taken from a box"
		}
	}
	return "", ""
}

func (g *guard) lacks(path string) bool {
	cursor := tree.NewCursor(g.root)
	defer cursor.Close()
	_, err := cursor.Stat(path)
	return tree.IsMissing(err)
}

// isGitName reports whether macOS or Windows would take the name for .git.
func isGitName(name string) bool {
	folded := foldName(name)
	return folded == ".git" || folded == "git~1"
}

// foldName drops what some filesystem overlooks: case, invisible characters, and trailing dots
// and spaces.
func foldName(name string) string {
	return strings.TrimRight(strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, name), ". ")
}
