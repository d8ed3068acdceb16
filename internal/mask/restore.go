package mask

import "bytes"

// maxCopiedBytes is how much more than the whole file its masks may bring back. Four stars can stand
// for a line of any length, so content that repeats them could otherwise take any amount of memory.
const maxCopiedBytes = 1 << 20

// hiddenLine is a line as it is shown, which stands for one or more real ones.
type hiddenLine struct {
	real   []byte // without its ending
	before string // the line that is shown before it
	alike  bool   // it and its earlier twins are all the same
}

// Restore takes a file and its new content, which was made from the masked file. It puts back
// each masked line that is unchanged, and counts those. If a secret would still be replaced by a
// mask, unclear is the number of the line to blame.
func (s *Set) Restore(file, content []byte) (result []byte, restored, unclear int) {
	hidden, plain := s.hiddenLines(file)
	if len(hidden) == 0 {
		return content, 0, 0
	}
	used, number, before, unknown := map[string]int{}, 0, "", 0
	room := len(file) + maxCopiedBytes
	for line := range bytes.Lines(content) {
		number++
		shown := string(bytes.TrimRight(line, "\r\n"))
		real, ok := choose(hidden[shown], used[shown], before)
		switch room -= max(len(real)-len(shown), 0); {
		case ok && room >= 0:
			result = append(append(result, real...), line[len(shown):]...)
			used[shown]++
			restored++
		case hidden[shown] != nil:
			return nil, 0, number
		default:
			if unknown == 0 && bytes.Contains(line, []byte(Text)) && !plain[shown] {
				unknown = number
			}
			result = append(result, line...)
		}
		before = shown
	}
	for shown, lines := range hidden {
		if used[shown] < len(lines) && unknown > 0 { // new stars are only stars while no secret is missing
			return nil, 0, unknown
		}
	}
	return result, restored, 0
}

// choose gives what the nth use of a masked line stands for. Lines that look alike but are not
// must each come in its old place.
func choose(lines []hiddenLine, nth int, before string) (real []byte, ok bool) {
	if len(lines) == 0 {
		return nil, false
	}
	if lines[len(lines)-1].alike {
		return lines[0].real, true
	} else if nth < len(lines) && lines[nth].before == before {
		return lines[nth].real, true
	}
	return nil, false
}

// hiddenLines gives the lines that have masks, by how they are shown, and those that merely look so.
// A line of mere stars that looks just like a masked one is listed among its twins, or it would be given their secret.
func (s *Set) hiddenLines(file []byte) (hidden map[string][]hiddenLine, plain map[string]bool) {
	hidden, plain = map[string][]hiddenLine{}, map[string]bool{}
	spans, before, masked := s.FindCut(file, Edges{}), "", map[string]bool{}
	for at := 0; at < len(file); {
		end, within := endOfLine(file, at), 0
		for ; within < len(spans) && spans[within].Start < end; within++ {
			if spans[within].End >= end {
				end = endOfLine(file, spans[within].End)
			}
		}
		shown, _ := Part(file, spans[:within], at, end)
		bare := bytes.TrimRight(shown, "\r\n")
		if within > 0 || bytes.Contains(bare, []byte(Text)) {
			twins, real := hidden[string(bare)], file[at:end-(len(shown)-len(bare))]
			alike := len(twins) == 0 || twins[len(twins)-1].alike && bytes.Equal(real, twins[0].real)
			hidden[string(bare)] = append(twins, hiddenLine{real, before, alike})
			masked[string(bare)] = masked[string(bare)] || within > 0
		}
		at, spans, before = end, spans[within:], string(bare)
	}
	for shown, hasSecret := range masked {
		if !hasSecret {
			plain[shown] = true
			delete(hidden, shown)
		}
	}
	return hidden, plain
}

func endOfLine(data []byte, from int) int {
	if at := bytes.IndexByte(data[from:], '\n'); at >= 0 {
		return from + at + 1
	}
	return len(data)
}
