package node

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/sandlot/sandlot/internal/nodeproto"
)

const beforePrefix = "before-"

// mark is an automatic snapshot of /work. All that is known of it is in its name:
//
//	7          after step 7
//	7-9        after steps 7 to 9, which share it
//	7@12       after step 7, which ended only after step 12 had
//	before-7   before step 7, a rewind
type mark struct {
	nodeproto.StepRange
	late   int
	before bool
}

func (m mark) name() string {
	name := strconv.Itoa(m.First)
	if m.before {
		return beforePrefix + name
	}
	if m.Last > m.First {
		name += "-" + strconv.Itoa(m.Last)
	}
	if m.late > m.Last {
		name += "@" + strconv.Itoa(m.late)
	}
	return name
}

// reach is the last step whose changes the mark holds.
func (m mark) reach() int { return max(m.Last, m.late) }

// parseMarks leaves out names that are not a step's.
func parseMarks(names []string) (marks []mark) {
	for _, name := range names {
		var m mark
		name, m.before = strings.CutPrefix(name, beforePrefix)
		name, late, _ := strings.Cut(name, "@")
		first, last, _ := strings.Cut(name, "-")
		m.First, _ = strconv.Atoi(first)
		m.Last, _ = strconv.Atoi(cmp.Or(last, first))
		if m.late, _ = strconv.Atoi(late); m.First > 0 {
			marks = append(marks, m)
		}
	}
	return marks
}

// marks lists the box's, oldest first.
func (b *box) marks() []mark { return parseMarks(b.disk.Marks()) }

// markAt finds /work as it was at a step. A step that changed nothing has the mark before it,
// if inheritsFrom says that none between them has been lost.
func markAt(marks []mark, moment nodeproto.Moment, inheritsFrom int) (mark, bool) {
	step := max(moment.After, moment.Before)
	for _, m := range slices.Backward(marks) {
		if m.before == (moment.Before > 0) && m.First <= step && step <= m.Last {
			return m, true
		}
	}
	for _, m := range slices.Backward(marks) {
		if moment.Before == 0 && !m.before && m.reach() < step {
			return m, m.reach() >= inheritsFrom
		}
	}
	return mark{}, false
}
