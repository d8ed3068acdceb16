package jsontext

import (
	"encoding/binary"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"
)

func inUTF16(order binary.AppendByteOrder, text string) (saved []byte) {
	for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
		saved = order.AppendUint16(saved, unit)
	}
	return saved
}

func savedForms(text string) [][]byte {
	return [][]byte{[]byte(text), []byte("\uFEFF" + text + "\r\n"), inUTF16(binary.LittleEndian, text), inUTF16(binary.BigEndian, text)}
}

func TestEverySavedFormReadsTheSame(t *testing.T) {
	for _, saved := range savedForms(`{"text": "é😀", "number": 12345678901234567890}`) {
		var got map[string]any
		if err := Decode(saved, &got); err != nil || got["text"] != "é😀" || got["number"] != json.Number("12345678901234567890") {
			t.Errorf("%q gave %v, %v", saved, got, err)
		}
	}
}

func TestNoTextLeavesTheValueAlone(t *testing.T) {
	for _, saved := range savedForms(" ") {
		if value := 7; Decode(saved, &value) != nil || value != 7 {
			t.Errorf("%q was refused, or changed the value", saved)
		}
	}
}

func TestAMistakeIsPlaced(t *testing.T) {
	for text, want := range map[string]string{
		"{\n  \"a\": \"b\",\n}": "line 3, column 1",
		"{\"a\": 1}":            "JSON of type number does not belong",
		"{}\n{}":                "line 2, column 1: more follows",
		`{"a": "b`:              "ends before its last bracket",
		"{\"a\": \"\xe9\"}":     "not UTF-8",
	} {
		if err := Decode([]byte(text), &struct{ A string }{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v; want %q", text, err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{`{"a": [1, "é"]}`, "1 2", "\xff\xfe", "\xfe\xff\x00", "{}]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var value any
		_ = Decode([]byte(text), &value)
		if !utf8.ValidString(text) || strings.HasPrefix(text, "\uFEFF") || strings.Trim(text, " \t\r\n") == "" {
			return
		}
		for _, saved := range savedForms(text) {
			if err := Decode(saved, new(any)); (err == nil) != json.Valid([]byte(text)) {
				t.Fatalf("%q gave %v, unlike encoding/json", saved, err)
			}
		}
	})
}
