package network

import (
	"context"
	"encoding/binary"
	"io"
	"net/netip"
	"time"

	"github.com/miekg/dns"
)

const (
	maxQuerySize = 1232
	streamIdle   = 10 * time.Second
	ednsSize     = 4096
)

// serveDNSDatagram drops a query that is over a limit: a resolver repeats one that gets no answer,
// but gives up on an error.
func (l *Link) serveDNSDatagram(box netip.AddrPort, query []byte) {
	if len(query) > maxQuerySize {
		return
	}
	if !l.queryRate.Allow() {
		l.note(nameserver.String(), refusal("the box sends DNS queries too fast, so some were dropped; slow down or cache the answers"))
		return
	}
	release, err := l.admit(&l.queries, l.host.limits.queries, "DNS queries in progress")
	if err != nil {
		l.note(nameserver.String(), err)
		return
	}
	l.workers.Go(func() {
		defer release()
		if reply := l.answer(l.ctx, query, false); reply != nil {
			l.tap.writeDatagram(nameserver, box, reply)
		}
	})
}

// serveDNSStream answers one query at a time, so the connection's own place in the limits covers it.
func (l *Link) serveDNSStream(box *boxConn) {
	defer box.discard()
	for l.answerNext(box) {
	}
	ctx, cancel := context.WithTimeout(l.ctx, streamIdle)
	defer cancel()
	if box.CloseWrite() == nil {
		box.awaitFinish(ctx)
	}
}

func (l *Link) answerNext(box *boxConn) bool {
	var size uint16
	if box.SetReadDeadline(time.Now().Add(streamIdle)) != nil || binary.Read(box, binary.BigEndian, &size) != nil || size > maxQuerySize {
		return false
	}
	query := make([]byte, size)
	if _, err := io.ReadFull(box, query); err != nil || l.queryRate.Wait(l.ctx) != nil {
		return false
	}
	reply := l.answer(l.ctx, query, true)
	if reply == nil || box.SetWriteDeadline(time.Now().Add(streamIdle)) != nil {
		return false
	}
	_, err := box.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply...))
	return err == nil
}

// answer gives the packed reply to a packed query, or nil if it deserves none.
func (l *Link) answer(ctx context.Context, packed []byte, stream bool) []byte {
	var query, reply dns.Msg
	if query.Unpack(packed) != nil || query.Response {
		return nil
	}
	reply.SetReply(&query)
	reply.RecursionAvailable = true
	switch {
	case len(query.Question) != 1:
		reply.Rcode = dns.RcodeFormatError
	case query.Opcode != dns.OpcodeQuery || query.Question[0].Qclass != dns.ClassINET:
		reply.Rcode = dns.RcodeNotImplemented
	default:
		reply.Answer, reply.Rcode = l.records(ctx, query.Question[0])
	}
	room := dns.MinMsgSize
	if options := query.IsEdns0(); options != nil {
		room = min(int(options.UDPSize()), ednsSize)
		reply.SetEdns0(ednsSize, false)
	}
	if stream {
		room = dns.MaxMsgSize
	}
	reply.Truncate(room)
	packed, err := reply.Pack()
	if err != nil { // the host's resolver gave a record that cannot be written
		packed, _ = new(dns.Msg).SetRcode(&query, dns.RcodeServerFailure).Pack()
	}
	return packed
}
