package mask

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestRestore(t *testing.T) {
	const one, two, lines = "first-value-1", "second-value-2", "line-one-of-key\nline-two-of-key"
	set := New([]string{one, two, lines}, nil)
	const twins = "[a]\nkey=" + one + "\n[b]\nkey=" + two + "\n"
	for name, c := range map[string]struct {
		file, content, want string
		unclear             int
	}{
		"another line changed": {file: "A=" + one + "\nB=1\n", content: "C=3\nA=****\nB=2", want: "C=3\nA=" + one + "\nB=2"},
		"line endings changed": {file: "A=" + one + "\r\n", content: "A=****", want: "A=" + one},
		"several lines":        {file: "k: '" + lines + "'\nz\n", content: "k: '****'\n", want: "k: '" + lines + "'\n"},
		"twins in place":       {file: twins, content: "#\n[a]\nkey=****\n[b]\nkey=****\n", want: "#\n" + twins},
		"twins swapped":        {file: twins, content: "[b]\nkey=****\n[a]\nkey=****\n", unclear: 2},
		"masked line changed":  {file: "x\nA=" + one, content: "x\nexport A=****", unclear: 2},
		"new stars":            {file: "A=" + one, content: "/****/\nA=****", want: "/****/\nA=" + one},
		"secret deleted":       {file: "/****/\nA=" + one, content: "/****/\n", want: "/****/\n"},
		"stars as a twin":      {file: "[a]\nkey=****\n[b]\nkey=" + one, content: "[a]\nkey=****\n[b]\nkey=****", want: "[a]\nkey=****\n[b]\nkey=" + one},
		"no secret":            {file: "A=1", content: "A=****", want: "A=****"},
	} {
		if got, _, unclear := set.Restore([]byte(c.file), []byte(c.content)); string(got) != c.want || unclear != c.unclear {
			t.Errorf("%s: got %q and line %d", name, got, unclear)
		}
	}
}

// A box writes the file and its caller the content, so together they must not exhaust the server.
func TestRepeatedMasksCostNoMoreThanTheirFile(t *testing.T) {
	const value = "aaaaaaaa"
	set := New([]string{value}, nil)
	long := strings.Repeat("a", maxCopiedBytes) + "\n"
	if got, _, unclear := set.Restore([]byte(long), []byte(strings.Repeat("****\n", 20))); got != nil || unclear != 3 {
		t.Errorf("copies of a long line gave %d bytes and line %d", len(got), unclear)
	}
	const lines = 400_000 // comparing each with all the others would take many minutes
	many := strings.Repeat(value+"\n", lines)
	if got, restored, _ := set.Restore([]byte(many), []byte(strings.Repeat("****\n", lines))); string(got) != many || restored != lines {
		t.Errorf("many twins gave %d bytes in %d lines", len(got), restored)
	}
}

func FuzzAFileThatIsWrittenBackIsUnchanged(f *testing.F) {
	f.Add("a=@\r\nb=@@#\n\n#", "tail")
	f.Add("****\n@\n#\n", "\r")
	f.Fuzz(func(t *testing.T, shape, end string) {
		const one = "first-value-1"
		two := "second\nvalue-2" + end
		set, file := New([]string{one, two}, nil), []byte(strings.NewReplacer("@", one, "#", two).Replace(shape))
		if got, _, unclear := set.Restore(file, set.Bytes(file, Edges{})); unclear == 0 && string(got) != string(file) {
			t.Errorf("%q became %q", file, got)
		}
	})
}

func TestACutThatIsMarkedHidesBothSides(t *testing.T) {
	set := New([]string{"0123456789abcdefghij"}, nil)
	for text, want := range map[string]string{
		"x 01234\n[… 9 bytes omitted …]\nfghij y": "x ****\n[… 9 bytes omitted …]\n**** y",
		"…defghij and 012345…":                    "…**** and ****…",
		"…456789ab…":                              "…****…",
		"01234 fghij":                             "01234 fghij",
	} {
		if got := set.String(text); got != want {
			t.Errorf("%q gave %q", text, got)
		}
	}
}

func TestABlindStreamHidesAWithheldValueInAnyChunks(t *testing.T) {
	const value = "withheld-value-123"
	stream := &Stream{Set: New(nil, []string{value}), Blind: true, SameSize: true}
	filler := strings.Repeat("x", 2*Reach)
	got, err := io.ReadAll(stream.Reader(io.NopCloser(iotest.OneByteReader(strings.NewReader(filler + value + "\n" + value)))))
	if stars := strings.Repeat("*", len(value)); err != nil || string(got) != filler+stars+"\n"+stars {
		t.Errorf("got %q, %v", got, err)
	}
}
