package network

import (
	"bytes"
	"crypto/rand"
	"errors"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"
)

func (w *world) echoDatagrams(t *testing.T, port int) {
	var conn *net.UDPConn
	w.outside.do(t, func() (err error) {
		conn, err = net.ListenUDP("udp4", &net.UDPAddr{Port: port})
		return err
	})
	t.Cleanup(func() { conn.Close() })
	go func() {
		datagram := make([]byte, maxDatagramSize)
		for {
			n, from, err := conn.ReadFrom(datagram)
			if err != nil {
				return
			}
			_, _ = conn.WriteTo(datagram[:n], from)
		}
	}()
}

func sendAndRead(t *testing.T, b *box, address string) error {
	t.Helper()
	conn, err := b.dial(t, "udp", address)
	check(t, err)
	_, err = conn.Write([]byte("x"))
	check(t, err)
	_, err = conn.Read(make([]byte, 1))
	return err
}

func TestDatagramsOfEverySize(t *testing.T) {
	w := newWorld(t)
	w.echoDatagrams(t, 7)
	conn := w.newBox(t).mustEcho(t, "udp", "public.test:7")
	for _, size := range []int{0, 1, 1400, mtu + 1, maxDatagramSize} {
		sent, received := make([]byte, size), make([]byte, maxPacketSize)
		_, _ = rand.Read(sent)
		_, err := conn.Write(sent)
		check(t, err)
		if n, err := conn.Read(received); err != nil || !bytes.Equal(sent, received[:n]) {
			t.Errorf("%d bytes came back as %d, %v", size, n, err)
		}
	}
}

func TestRefusedAndClosedUDPPortsAreUnreachable(t *testing.T) {
	w := newWorld(t)
	w.echoDatagrams(t, 7)
	b := w.newBox(t)
	for _, address := range []string{"db.corp.test:7", "public.test:8"} {
		if err := sendAndRead(t, b, address); !errors.Is(err, syscall.ECONNREFUSED) {
			t.Errorf("%s gave %v", address, err)
		}
	}
	if refusals := b.Stats().Refusals; len(refusals) != 1 || refusals[0].Destination != "db.corp.test:7" {
		t.Errorf("refusals: %v", refusals)
	}
}

func TestUDPFlowsAreBounded(t *testing.T) {
	w := newWorld(t)
	w.limits.udpFlows = 2
	w.echoDatagrams(t, 7)
	b := w.newBox(t)
	b.mustEcho(t, "udp", publicIP+":7")
	b.mustEcho(t, "udp", publicIP+":7")
	if err := sendAndRead(t, b, publicIP+":7"); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("a third flow gave %v", err)
	}
	if refusals := b.Stats().Refusals; len(refusals) != 1 || !strings.Contains(refusals[0].Reason, "2 UDP flows") {
		t.Errorf("refusals: %v", refusals)
	}
}

func TestIdleUDPFlowsExpire(t *testing.T) {
	w := newWorld(t)
	w.limits.udpIdle = 500 * time.Millisecond
	w.echoDatagrams(t, 7)
	b := w.newBox(t)
	b.mustEcho(t, "udp", publicIP+":7")
	eventually(t, "the flow has expired", func() bool { return b.flowCount() == 0 })
}

func TestGatewayAnswersPing(t *testing.T) {
	conn, err := newWorld(t).newBox(t).dialAddress("ip4:icmp", Nameserver)
	check(t, err)
	defer conn.Close()
	_, err = conn.Write([]byte{8, 0, 0xf7, 0xfd, 0, 1, 0, 1})
	check(t, err)
	reply := make([]byte, 100)
	n, _, err := conn.(*net.IPConn).ReadFrom(reply)
	if want := []byte{0, 0, 0xff, 0xfd, 0, 1, 0, 1}; err != nil || !bytes.Equal(reply[:n], want) {
		t.Errorf("the reply is %x, %v", reply[:n], err)
	}
}
