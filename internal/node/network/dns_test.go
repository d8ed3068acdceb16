package network

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/miekg/dns"
)

func TestAnswers(t *testing.T) {
	w := newWorld(t)
	w.publish(t, "_pg._tcp.public.test. SRV 1 2 5432 public.test.")
	w.publish(t, "mail.test. MX 10 public.test.", `mail.test. TXT "a\\b \"c\""`, "mail.test. NS public.test.")
	b := w.newBox(t)
	for _, network := range []string{"udp", "tcp"} {
		for _, c := range []struct {
			name  string
			kind  uint16
			rcode int
			want  string
		}{
			{name: "public.test", kind: dns.TypeA, want: "198.19.0.1"},
			{name: "PUBLIC.test", kind: dns.TypeA, want: "198.19.0.1"},
			{name: "db.corp.test", kind: dns.TypeA, want: "198.19.0.2"},
			{name: "app.localhost", kind: dns.TypeA, want: "127.0.0.1"},
			{name: "1.0.19.198.in-addr.arpa", kind: dns.TypePTR, want: "public.test."},
			{name: "public.test", kind: dns.TypeAAAA},
			{name: "public.test", kind: dns.TypeMX},
			{name: "_pg._tcp.public.test", kind: dns.TypeSRV, want: "1 2 5432 public.test."},
			{name: "mail.test", kind: dns.TypeMX, want: "10 public.test."},
			{name: "mail.test", kind: dns.TypeNS, want: "public.test."},
			{name: "mail.test", kind: dns.TypeTXT, want: `"a\\b \"c\""`},
			{name: "missing.test", kind: dns.TypeA, rcode: dns.RcodeNameError},
			{name: "missing.test", kind: dns.TypeAAAA, rcode: dns.RcodeNameError},
			{name: "missing.test", kind: dns.TypeTXT, rcode: dns.RcodeNameError},
			{name: "10.0.0.1", kind: dns.TypeA, rcode: dns.RcodeNameError},
			{name: "broken.test", kind: dns.TypeA, rcode: dns.RcodeServerFailure},
		} {
			reply := b.query(t, network, c.name, c.kind)
			got := ""
			for _, record := range reply.Answer {
				got += strings.TrimPrefix(record.String(), record.Header().String())
			}
			if reply.Rcode != c.rcode || got != c.want {
				t.Errorf("%+v over %s: got %s %q", c, network, dns.RcodeToString[reply.Rcode], got)
			}
		}
	}
}

func TestLongAnswerIsTruncatedOverUDPAndWholeOverTCP(t *testing.T) {
	w := newWorld(t)
	piece := strings.Repeat("x", 250)
	w.publish(t, "long.test. TXT "+strings.Repeat(piece+" ", 3))
	b := w.newBox(t)
	if reply := b.query(t, "udp", "long.test", dns.TypeTXT); !reply.Truncated {
		t.Errorf("over UDP: %v", reply)
	}
	reply := b.query(t, "tcp", "long.test", dns.TypeTXT)
	if len(reply.Answer) != 1 || strings.Join(reply.Answer[0].(*dns.TXT).Txt, "") != strings.Repeat(piece, 3) {
		t.Errorf("over TCP: %v", reply)
	}
}

func TestCLibraryResolves(t *testing.T) {
	b := newWorld(t).newBox(t)
	if output, err := b.run(t, "getent", "ahosts", "public.test"); err != nil || !strings.HasPrefix(output, "198.19.0.1 ") {
		t.Errorf("getent: %q, %v", output, err)
	}
	if output, err := b.run(t, "getent", "ahosts", "missing.test"); err == nil || output != "" {
		t.Errorf("getent of a missing name: %q, %v", output, err)
	}
}

func TestQueryRateIsBounded(t *testing.T) {
	w := newWorld(t)
	w.limits.queryRate, w.limits.queryBurst = 0.001, 3
	b := w.newBox(t)
	for range 3 {
		b.lookup(t, "public.test")
	}
	conn, err := b.dial(t, "udp", nameserver.String())
	check(t, err)
	check(t, (&dns.Conn{Conn: conn}).WriteMsg(new(dns.Msg).SetQuestion("db.corp.test.", dns.TypeA)))
	eventually(t, "the query is refused", func() bool {
		return slices.ContainsFunc(b.Stats().Refusals, func(r Refusal) bool { return strings.Contains(r.Reason, "too fast") })
	})
	if name := b.names.nameAt(netip.MustParseAddr("198.19.0.2")); name != "" {
		t.Errorf("%s was looked up all the same", name)
	}
	w.newBox(t).lookup(t, "public.test")
}

func FuzzAnswer(f *testing.F) {
	for _, name := range []string{"a.test.", HostName + ".", "localhost.", "1.0.19.198.in-addr.arpa.", "."} {
		for _, kind := range []uint16{dns.TypeA, dns.TypePTR, dns.TypeTXT} {
			packed, err := new(dns.Msg).SetQuestion(name, kind).SetEdns0(1232, true).Pack()
			check(f, err)
			f.Add(packed)
		}
	}
	names, err := loadNames(filepath.Join(f.TempDir(), namesFile))
	check(f, err)
	link := New(Config{Resolver: &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("no upstream resolver")
	}}}).newLink(names)
	f.Fuzz(func(t *testing.T, query []byte) {
		packed := link.answer(t.Context(), query, false)
		var reply dns.Msg
		if packed != nil && (reply.Unpack(packed) != nil || !reply.Response || len(packed) > ednsSize) {
			t.Errorf("the reply to %x is %x", query, packed)
		}
	})
}
