package vault

import (
	"bytes"
	"crypto/cipher"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"
)

func TestAStreamOpensOnlyWholeAndForItsPurpose(t *testing.T) {
	v := &Vault{ciphers: map[string]cipher.AEAD{"k": NewKey().cipher()}, newest: "k"}
	open := func(purpose string, sealed []byte) ([]byte, error) {
		plain, err := v.OpenStream(purpose, bytes.NewReader(sealed))
		if err != nil {
			return nil, err
		}
		return io.ReadAll(plain)
	}
	const tag, full = 16, chunkBytes + 16
	random := rand.NewChaCha8([32]byte{})
	for _, size := range []int{0, 1, chunkBytes - 1, chunkBytes, 2 * chunkBytes, 2*chunkBytes + 5} {
		plain := make([]byte, size)
		_, _ = random.Read(plain)
		var file bytes.Buffer
		w, _ := v.SealStream("mine", &file)
		head := file.Len()
		for part := range slices.Chunk(plain, 100_000) {
			_, _ = w.Write(part)
		}
		_ = w.Close()
		sealed := file.Bytes()
		if got, err := open("mine", sealed); err != nil || !bytes.Equal(got, plain) {
			t.Fatalf("%d bytes came back as %d, with %v", size, len(got), err)
		}
		flipped := slices.Clone(sealed)
		flipped[head+int(random.Uint64()%uint64(len(sealed)-head))] ^= 1
		changed := [][]byte{nil, flipped, sealed[:head], sealed[:len(sealed)-1], sealed[:len(sealed)-tag-size%chunkBytes], append(slices.Clone(sealed), 0)}
		if size >= 2*chunkBytes {
			changed = append(changed, slices.Concat(sealed[:head], sealed[head+full:head+2*full], sealed[head:head+full], sealed[head+2*full:]))
		}
		for i, bad := range changed {
			if _, err := open("mine", bad); !errors.Is(err, ErrDamaged) {
				t.Errorf("change %d to %d bytes gave %v", i, size, err)
			}
		}
		if _, err := open("another's", sealed); !errors.Is(err, ErrDamaged) {
			t.Errorf("another purpose gave %v", err)
		}
	}
}

// A box whose stored memory is called damaged starts without it, so an outage must not pass for that.
func TestAFailedReadIsNoDamage(t *testing.T) {
	v := &Vault{ciphers: map[string]cipher.AEAD{"k": NewKey().cipher()}, newest: "k"}
	var sealed bytes.Buffer
	sealer, _ := v.SealStream("test", &sealed)
	_, _ = sealer.Write([]byte("text"))
	sealer.Close()
	outage := errors.New("the store is away")
	for at := range sealed.Len() {
		opened, err := v.OpenStream("test", io.MultiReader(bytes.NewReader(sealed.Bytes()[:at]), iotest.ErrReader(outage)))
		if err == nil {
			_, err = io.ReadAll(opened)
		}
		if !errors.Is(err, outage) || errors.Is(err, ErrDamaged) {
			t.Errorf("a failure after %d bytes gave %v", at, err)
		}
	}
}

func FuzzAChangedStreamGivesNothingFalse(f *testing.F) {
	v := &Vault{ciphers: map[string]cipher.AEAD{"k": NewKey().cipher()}, newest: "k"}
	f.Add([]byte("text"), uint16(0), uint8(0), []byte{})
	f.Add([]byte("text"), uint16(1), uint8(1), []byte{0xff})
	f.Add([]byte{}, uint16(500), uint8(0), []byte("more"))
	f.Fuzz(func(t *testing.T, plain []byte, at uint16, dropped uint8, put []byte) {
		var sealed bytes.Buffer
		sealer, _ := v.SealStream("test", &sealed)
		_, _ = sealer.Write(plain)
		sealer.Close()
		from := min(int(at), sealed.Len())
		changed := slices.Replace(slices.Clone(sealed.Bytes()), from, min(from+int(dropped), sealed.Len()), put...)
		var got []byte
		opened, err := v.OpenStream("test", bytes.NewReader(changed))
		if err == nil {
			got, err = io.ReadAll(opened)
		}
		if err == nil && !bytes.Equal(got, plain) || err != nil && (!errors.Is(err, ErrDamaged) || !bytes.HasPrefix(plain, got) || bytes.Equal(changed, sealed.Bytes())) {
			t.Errorf("%q came back as %q, %v", plain, got, err)
		}
	})
}
