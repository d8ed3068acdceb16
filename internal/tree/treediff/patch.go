package treediff

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/diff" // Go's own: n log n whatever the input

	"github.com/sandlot/sandlot/internal/tree"
)

const (
	maxPatchedFileBytes = 2 << 20
	maxPatchReadBytes   = 128 << 20
	sniffBytes          = 8000 // as git: text has no NUL this early
)

// patcher writes a patch in git's format.
type patcher struct {
	from, to *tree.Cursor
	room     int
	text     strings.Builder
	leftOut  bool
	read     int64
}

// side is one version of a path. Its mode is git's, or empty if there is no such version.
type side struct {
	mode    string
	content []byte
}

func (p *patcher) add(ch change) error {
	if p.room < 2*len(ch.path()) || p.read > maxPatchReadBytes {
		p.leftOut = true
		return nil
	}
	from, isText, err := p.load(p.from, ch.from, ch.content)
	if err != nil || !isText {
		return err
	}
	to, isText, err := p.load(p.to, ch.to, ch.content)
	if err != nil || !isText {
		return err
	}
	text := filePatch(ch.path(), from, to)
	if ch.from != nil && ch.to != nil && ch.from.Kind != ch.to.Kind {
		text = filePatch(ch.path(), from, side{}) + filePatch(ch.path(), side{}, to)
	}
	if len(text) > p.room {
		p.leftOut = true
		return nil
	}
	p.room -= len(text)
	p.text.WriteString(text)
	return nil
}

func (p *patcher) load(cursor *tree.Cursor, e *tree.Entry, withContent bool) (s side, isText bool, err error) {
	switch {
	case e == nil || e.Kind == tree.Special:
		return side{}, true, nil
	case e.Kind == tree.Symlink:
		return side{"120000", []byte(e.Link)}, utf8.ValidString(e.Link), nil
	}
	if s.mode = "100644"; e.Mode&0o100 != 0 {
		s.mode = "100755"
	}
	if !withContent {
		return s, true, nil
	}
	limit := int64(maxPatchedFileBytes)
	if e.Size > limit {
		limit = sniffBytes
	}
	if s.content, err = cursor.ReadFile(e.Path, limit); err != nil {
		return s, false, tree.Explain(err, "read /work/"+e.Path+" in a snapshot")
	}
	p.read += int64(len(s.content))
	if bytes.IndexByte(s.content, 0) >= 0 {
		return s, false, nil
	}
	if e.Size > limit {
		p.leftOut = true
		return s, false, nil
	}
	return s, utf8.Valid(s.content), nil // JSON would mangle anything else
}

func filePatch(path string, from, to side) string {
	oldName, newName := quotePath("a/"+path), quotePath("b/"+path)
	head := fmt.Sprintf("diff --git %s %s\n", oldName, newName)
	switch {
	case from.mode == to.mode && bytes.Equal(from.content, to.content):
		return ""
	case from.mode == "":
		head, oldName = head+"new file mode "+to.mode+"\n", "/dev/null"
	case to.mode == "":
		head, newName = head+"deleted file mode "+from.mode+"\n", "/dev/null"
	case from.mode != to.mode:
		head += "old mode " + from.mode + "\nnew mode " + to.mode + "\n"
	}
	_, hunks, differ := bytes.Cut(diff.Diff("a", from.content, "b", to.content), []byte("+++ b\n"))
	if !differ {
		return head
	}
	return fmt.Sprintf("%s--- %s\n+++ %s\n%s", head, oldName, newName, hunks)
}

// quotePath quotes as git does, and also for a space, which git apply then cannot misread.
func quotePath(path string) string {
	var quoted strings.Builder
	for _, b := range []byte(path) {
		if b < ' ' || b > '~' || b == '"' || b == '\\' {
			fmt.Fprintf(&quoted, `\%03o`, b)
		} else {
			quoted.WriteByte(b)
		}
	}
	if quoted.Len() == len(path) && !strings.Contains(path, " ") {
		return path
	}
	return `"` + quoted.String() + `"`
}
