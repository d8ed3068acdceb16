package preview

import (
	"context"
	"encoding/binary"
	"io"
	"time"
)

// useInterval spaces the uses that one stream reports.
const useInterval = time.Second

// watchedStream is the box's end of an upgraded connection. Open and idle, it does not keep the box
// awake; a message from the browser does, and wakes it.
type watchedStream struct {
	io.ReadWriteCloser
	frames *frameScanner // nil for protocols other than WebSocket, where every byte counts
	used   chan struct{}
}

func (x *exchange) watch(stream io.ReadWriteCloser) io.ReadWriteCloser {
	watched := &watchedStream{ReadWriteCloser: stream, used: make(chan struct{}, 1)}
	if isWebSocket(x.r) {
		watched.frames = new(frameScanner)
		if x.r.URL.Query().Has("EIO") {
			watched.frames.heartbeatSize = 1 // Socket.IO's pong is the message "3"
		}
	}
	go reportUse(x.r.Context(), x.boxes, x.target.BoxID, watched.used)
	return watched
}

func (s *watchedStream) Write(p []byte) (int, error) {
	if s.frames == nil || s.frames.scan(p) {
		select {
		case s.used <- struct{}{}:
		default:
		}
	}
	return s.ReadWriteCloser.Write(p)
}

// reportUse ends with the request's handler. A message during the pause is reported after it.
func reportUse(ctx context.Context, boxes Boxes, boxID string, used <-chan struct{}) {
	for {
		select {
		case <-used:
		case <-ctx.Done():
			return
		}
		if release, err := boxes.Hold(ctx, boxID, true); err == nil {
			release()
		}
		select {
		case <-time.After(useInterval):
		case <-ctx.Done():
			return
		}
	}
}

// frameScanner follows WebSocket frames, to tell messages from pings and pongs. It changes nothing
// and leaves judging them to the service.
type frameScanner struct {
	heartbeatSize uint64 // messages of up to this size do not count, unless it is 0

	header     [14]byte
	headerSize int
	remaining  uint64 // of the current frame's payload
	inMessage  bool
}

// scan takes the next bytes of the stream and reports whether any belongs to a message.
func (s *frameScanner) scan(p []byte) (message bool) {
	for len(p) > 0 {
		if s.remaining > 0 {
			n := min(s.remaining, uint64(len(p)))
			s.remaining, p = s.remaining-n, p[n:]
			message = message || s.inMessage
			continue
		}
		s.header[s.headerSize], p = p[0], p[1:]
		s.headerSize++
		if size, whole := payloadSize(s.header[:s.headerSize]); whole {
			control := s.header[0]&0x08 != 0
			s.inMessage = !control && (s.heartbeatSize == 0 || size > s.heartbeatSize)
			s.remaining, s.headerSize = size, 0
			message = message || s.inMessage
		}
	}
	return message
}

// payloadSize reads a frame header, if it is all there.
func payloadSize(header []byte) (size uint64, whole bool) {
	if len(header) < 2 {
		return 0, false
	}
	maskSize := int(header[1]>>7) * 4
	switch short := header[1] & 0x7f; {
	case short < 126 && len(header) == 2+maskSize:
		return uint64(short), true
	case short == 126 && len(header) == 4+maskSize:
		return uint64(binary.BigEndian.Uint16(header[2:])), true
	case short == 127 && len(header) == 10+maskSize:
		return binary.BigEndian.Uint64(header[2:]), true
	}
	return 0, false
}
