package e2e

import (
	"encoding/base64"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/sandlot/sandlot/api"
)

func (b *box) write(path, content string) {
	b.t.Helper()
	get(b.server.WriteFile(b.t.Context(), api.WriteRequest{PathRef: b.path(path), Content: &content}))(b.t)
}

func (b *box) read(path string) string {
	b.t.Helper()
	return get(b.server.ReadFile(b.t.Context(), api.ReadRequest{PathRef: b.path(path)}))(b.t).Content
}

func TestFilesAreWrittenAndEditedFaithfully(t *testing.T) {
	s, ctx := shared(t), t.Context()
	b := newBox(t, s, api.StartRequest{})
	const name = "new folder/-ünï 名.txt"
	b.write(name, "one\ntwo\ntwo\n")
	b.write("empty", "")
	b.sh("chown user 'new folder'/*; chmod 750 'new folder'/*; ln -s '" + name + "' link")
	edit := func(old, replacement string, all bool) error {
		return errOf(s.EditFile(ctx, api.EditRequest{PathRef: b.path("link"), Old: old, New: &replacement, All: all}))
	}
	refused(t, edit("two", "2", false), api.Conflict, "2 times", "all")
	refused(t, edit("three", "3", false), api.Conflict, "read the file")
	must(t, edit("one\n", "", false))
	must(t, edit("two", "2", true))
	equal(t, b.read(name), "2\n2\n")
	equal(t, b.sh("stat -c '%U %a' 'new folder'/*; stat -c %F link empty"), "user 750\nsymbolic link\nregular empty file")

	get(s.MoveFile(ctx, api.MoveRequest{PathRef: b.path(name), To: "/tmp/deep/moved"}))(t)
	get(s.DeleteFile(ctx, b.path("new folder")))(t)
	equal(t, b.sh("cat /tmp/deep/moved; ls"), "2\n2\nempty\nlink")

	binary := base64.StdEncoding.EncodeToString([]byte{0, 1, 0xff})
	get(s.WriteFile(ctx, api.WriteRequest{PathRef: b.path("bin"), Content: &binary, Encoding: "base64", Mode: "755"}))(t)
	got := get(s.ReadFile(ctx, api.ReadRequest{PathRef: b.path("bin")}))(t)
	equal(t, got.Encoding+" "+got.Content+" "+b.sh("stat -c %a bin"), "base64 "+binary+" 755")
}

func TestEditsOfOneFileAtOnceAllHold(t *testing.T) {
	b := newBox(t, shared(t), api.StartRequest{})
	b.sh("seq -f 'old %g.' 20 >file")
	var edits sync.WaitGroup
	for i := 1; i <= 20; i++ {
		edits.Go(func() {
			if _, err := b.server.EditFile(t.Context(), api.EditRequest{PathRef: b.path("file"), Old: fmt.Sprintf("old %d.", i), New: new("new")}); err != nil {
				t.Error(err)
			}
		})
	}
	edits.Wait()
	equal(t, b.read("file"), strings.Repeat("new\n", 20))
}

func TestLongFilesFoldersAndSearchesComeInPages(t *testing.T) {
	s, ctx := shared(t), t.Context()
	b := newBox(t, s, api.StartRequest{})
	content := strings.Repeat("€uro ", 6000)
	b.write("long", content)
	var whole strings.Builder
	for offset, more := int64(0), true; more; {
		page := get(s.ReadFile(ctx, api.ReadRequest{PathRef: b.path("long"), Page: api.Page{Offset: offset}}))(t)
		equal(t, page.Encoding, "utf8")
		whole.WriteString(page.Content)
		offset, more = page.NextOffset, page.Truncated
	}
	equal(t, whole.String(), content)

	b.sh("mkdir -p many/node_modules; cd many; for i in $(seq 500); do echo needle $i >f$i; done; echo needle >node_modules/f; printf 'needle\\0' >z")
	entries, matches := 0, 0
	for offset, more := int64(0), true; more; more = offset != 0 {
		page := get(s.ListFiles(ctx, api.ListFilesRequest{PathRef: b.path("many"), Page: api.Page{Offset: offset}}))(t)
		entries, offset = entries+len(page.Entries), page.NextOffset
	}
	for offset, more := int64(0), true; more; more = offset != 0 {
		page := get(s.SearchFiles(ctx, api.SearchRequest{PathRef: b.path("many"), Pattern: `^need\w+`, Page: api.Page{Offset: offset}}))(t)
		matches, offset = matches+len(page.Matches), page.NextOffset
	}
	equal(t, fmt.Sprint(entries, matches), "502 500")
}

func TestFileCallsExplainBadInput(t *testing.T) {
	s, ctx := shared(t), t.Context()
	b := newBox(t, s, api.StartRequest{})
	b.sh("mkfifo pipe; touch file")
	read := func(path string) error { return errOf(s.ReadFile(ctx, api.ReadRequest{PathRef: b.path(path)})) }
	refused(t, read("missing"), api.NotFound, "/work/missing", "list")
	refused(t, read("pipe"), api.Invalid, "exec")
	refused(t, read("/dev/zero"), api.Invalid, "exec")
	refused(t, read("."), api.Invalid, "use list")
	refused(t, errOf(s.ListFiles(ctx, api.ListFilesRequest{PathRef: b.path("file")})), api.Invalid, "use read")
	refused(t, errOf(s.WriteFile(ctx, api.WriteRequest{PathRef: b.path("file/x"), Content: new("")})), api.Invalid, "folder is needed")
	refused(t, errOf(s.WriteFile(ctx, api.WriteRequest{PathRef: b.path("/.sandlot/x"), Content: new("")})), api.Forbidden, "/work")
	refused(t, errOf(s.DeleteFile(ctx, b.path("."))), api.Invalid, "what is in it")
	refused(t, errOf(s.SearchFiles(ctx, api.SearchRequest{PathRef: b.path("."), Pattern: "("})), api.Invalid, "backslash")
}
