package tree

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/sandlot/sandlot/api"
)

// A stream is its magic, whose last byte is the format's version, and then frames. A frame is a
// 32-bit length, whose top bit says that the payload is zstd, and the payload. Frames are
// compressed one by one, so memory is bounded and incompressible data can go as it is.
const (
	magic          = "SLTREE\x01"
	frameHeadBytes = 4
	compressedBit  = 1 << 31
	frameBytes     = 256 << 10 // a frame is sent once it holds this much
	chunkBytes     = 128 << 10
	maxFrameBytes  = 1 << 20

	minCompressBytes = 8 << 10 // below this, setting up the compressor costs more than it saves
	maxRestFrames    = 8
)

type frameWriter struct {
	out      io.Writer
	buf      []byte // room for the frame's head, then its payload
	written  int64
	compress bool
	encoder  *zstd.Encoder
	packed   []byte
	// After a frame that would not shrink, the next `rest` go uncompressed; `backoff` doubles.
	rest, backoff int
}

func (w *frameWriter) flushIfFull() error {
	if len(w.buf) < frameBytes {
		return nil
	}
	return w.flush()
}

func (w *frameWriter) flush() error {
	frame, flag := w.buf, 0
	if packed, err := w.tryCompress(); err != nil {
		return err
	} else if packed != nil {
		frame, flag = packed, 1
	}
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-frameHeadBytes)|uint32(flag)*compressedBit)
	if w.written == 0 {
		if _, err := io.WriteString(w.out, magic); err != nil {
			return err
		}
		w.written = int64(len(magic))
	}
	n, err := w.out.Write(frame)
	w.written += int64(n)
	w.buf = w.buf[:frameHeadBytes]
	return err
}

func (w *frameWriter) tryCompress() (frame []byte, err error) {
	if !w.compress || len(w.buf) < minCompressBytes {
		return nil, nil
	}
	if w.rest > 0 {
		w.rest--
		return nil, nil
	}
	if w.encoder == nil {
		w.encoder, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(frameBytes), zstd.WithLowerEncoderMem(true))
		if err != nil {
			return nil, err
		}
	}
	w.packed = w.encoder.EncodeAll(w.buf[frameHeadBytes:], append(w.packed[:0], w.buf[:frameHeadBytes]...))
	if len(w.packed) > len(w.buf)-len(w.buf)/16 {
		w.backoff = min(2*w.backoff+1, maxRestFrames)
		w.rest = w.backoff
		return nil, nil
	}
	w.backoff = 0
	return w.packed, nil
}

// frameReader hands out payloads. No record's head and no chunk spans two frames.
type frameReader struct {
	in            io.Reader
	raw, unpacked []byte
	decoder       *zstd.Decoder
}

func (r *frameReader) readMagic() error {
	var got [len(magic)]byte
	if _, err := io.ReadFull(r.in, got[:]); err != nil {
		return cutShort(err)
	}
	if string(got[:]) != magic {
		return api.Errorf(api.Unsupported, "this is not a tree stream of version %d; use the sandlot program of the server's version", magic[len(magic)-1])
	}
	return nil
}

func (r *frameReader) next() ([]byte, error) {
	var head [frameHeadBytes]byte
	if _, err := io.ReadFull(r.in, head[:]); err != nil {
		return nil, cutShort(err)
	}
	word := binary.BigEndian.Uint32(head[:])
	size := int(word &^ compressedBit)
	if size == 0 || size > maxFrameBytes {
		return nil, malformed("a frame's length is out of range")
	}
	r.raw = slices.Grow(r.raw[:0], size)[:size]
	if _, err := io.ReadFull(r.in, r.raw); err != nil {
		return nil, cutShort(err)
	}
	if word&compressedBit == 0 {
		return r.raw, nil
	}
	var err error
	if r.decoder == nil {
		if r.decoder, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxFrameBytes)); err != nil {
			return nil, err
		}
	}
	if r.unpacked, err = r.decoder.DecodeAll(r.raw, r.unpacked[:0]); err != nil || len(r.unpacked) == 0 {
		return nil, malformed("a frame does not decompress")
	}
	return r.unpacked, nil
}

func cutShort(err error) error {
	if class := api.AsError(err).Type; class != api.Internal {
		return err
	}
	return api.Errorf(api.Unavailable, "the transfer was cut short (%w); no file is half written, so run it again", err)
}

func malformed(what string) error {
	return api.Errorf(api.Invalid, "the tree stream is damaged: %s; run the transfer again", what)
}
