package vault

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// A sealed stream is a key of its own, sealed and preceded by its length in two bytes, and then
// chunks. Each chunk's nonce is its number, and the last is the only one that is not full, so none can be moved or dropped.
const (
	streamVersion = "stream 1: "
	chunkBytes    = 256 << 10
)

// ErrDamaged is in the error of a stream that is not as it was sealed.
var ErrDamaged = errors.New("it is damaged")

type chunks struct {
	aead   cipher.AEAD
	number uint64
	buffer []byte
}

func newChunks(key []byte) (*chunks, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCM(block)
	return &chunks{aead: aead, buffer: make([]byte, 0, chunkBytes+aead.Overhead())}, err
}

func (c *chunks) nextNonce() []byte {
	c.number++
	return binary.BigEndian.AppendUint64(make([]byte, 4), c.number)
}

type sealer struct {
	*chunks
	to io.Writer
}

// SealStream is Seal for content of any size. Close writes its end.
func (v *Vault) SealStream(purpose string, to io.Writer) (io.WriteCloser, error) {
	key := NewKey()
	sealed := v.Seal(streamVersion+purpose, key[:])
	_, err := to.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(sealed))), sealed...))
	c, keyErr := newChunks(key[:])
	return &sealer{c, to}, errors.Join(err, keyErr)
}

func (s *sealer) Write(plain []byte) (n int, err error) {
	for n < len(plain) && err == nil {
		part := plain[n:min(len(plain), n+chunkBytes-len(s.buffer))]
		if s.buffer, n = append(s.buffer, part...), n+len(part); len(s.buffer) == chunkBytes {
			err = s.flush()
		}
	}
	return n, err
}

func (s *sealer) flush() error {
	_, err := s.to.Write(s.aead.Seal(s.buffer[:0], s.nextNonce(), s.buffer, nil))
	s.buffer = s.buffer[:0]
	return err
}

func (s *sealer) Close() error { return s.flush() }

type opener struct {
	*chunks
	from   io.Reader
	unread []byte
	ended  error
}

// OpenStream gives back what SealStream was given. It gives no byte that it has not checked, and io.EOF only after the last.
func (v *Vault) OpenStream(purpose string, from io.Reader) (io.Reader, error) {
	var length uint16
	err := binary.Read(from, binary.BigEndian, &length)
	sealed := make([]byte, length)
	if err == nil {
		_, err = io.ReadFull(from, sealed)
	}
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, err // its source has failed, and the stream may be sound
	}
	key, keyErr := v.Open(streamVersion+purpose, string(sealed))
	if err != nil || keyErr != nil {
		return nil, fmt.Errorf("%w, or its master key has been given up", ErrDamaged)
	}
	c, err := newChunks(key)
	return &opener{chunks: c, from: from}, err
}

func (o *opener) Read(to []byte) (int, error) {
	if len(o.unread) == 0 && o.ended == nil {
		n, err := io.ReadFull(o.from, o.buffer[:cap(o.buffer)])
		if o.ended = err; errors.Is(err, io.ErrUnexpectedEOF) {
			o.ended = io.EOF
		}
		if o.ended == nil || errors.Is(o.ended, io.EOF) {
			if o.unread, err = o.aead.Open(o.buffer[:0], o.nextNonce(), o.buffer[:n], nil); err != nil {
				o.ended = ErrDamaged
			}
		}
	}
	n := copy(to, o.unread)
	if o.unread = o.unread[n:]; n > 0 {
		return n, nil
	}
	return 0, o.ended
}
