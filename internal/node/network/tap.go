package network

import (
	"encoding/binary"
	"net/netip"
	"os"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/checksum"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
)

// A frame on the tap is a virtio-net header, an Ethernet header and an IPv4 packet.
const (
	virtioHeaderSize = 10
	frameHeaderSize  = virtioHeaderSize + header.EthernetMinimumSize
	maxPacketSize    = 65535
	maxDatagramSize  = maxPacketSize - header.IPv4MinimumSize - header.UDPMinimumSize
)

const gatewayMAC = tcpip.LinkAddress("\x02\x53\x4c\x00\x00\x01")

// tap is the node's end of a box's eth0.
type tap struct {
	file   *os.File
	raw    syscall.RawConn
	boxMAC atomic.Pointer[[6]byte] // learned from the box, which always speaks first

	received, written atomic.Int64
}

// unwrap gives the IPv4 packet in a frame from the box, or nil for anything else.
func (t *tap) unwrap(frame []byte) []byte {
	if len(frame) < frameHeaderSize {
		return nil
	}
	ethernet, packet := header.Ethernet(frame[virtioHeaderSize:]), header.IPv4(frame[frameHeaderSize:])
	if ethernet.Type() != header.IPv4ProtocolNumber || !packet.IsValid(len(packet)) || fromStackAddress(packet.SourceAddress()) != boxAddress.Addr() {
		return nil
	}
	if mac, known := [6]byte(ethernet[6:12]), t.boxMAC.Load(); known == nil || *known != mac {
		t.boxMAC.Store(new(mac))
	}
	t.received.Add(int64(packet.TotalLength()))
	return packet[:packet.TotalLength()]
}

// write sends one packet to the box. Like a wire, it drops what cannot be delivered.
func (t *tap) write(offload stack.GSO, headerSize int, parts ...[]byte) {
	mac := t.boxMAC.Load()
	if mac == nil {
		return
	}
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	var head [frameHeaderSize]byte
	if offload.NeedsCsum {
		head[0] = unix.VIRTIO_NET_HDR_F_NEEDS_CSUM
		binary.NativeEndian.PutUint16(head[2:], uint16(header.EthernetMinimumSize+headerSize))
		binary.NativeEndian.PutUint16(head[6:], header.EthernetMinimumSize+offload.L3HdrLen)
		binary.NativeEndian.PutUint16(head[8:], offload.CsumOffset)
		if size-headerSize > int(offload.MSS) {
			head[1] = unix.VIRTIO_NET_HDR_GSO_TCPV4
			binary.NativeEndian.PutUint16(head[4:], offload.MSS)
		}
	}
	ethernet := head[virtioHeaderSize:]
	copy(ethernet, mac[:])
	copy(ethernet[6:], gatewayMAC)
	binary.BigEndian.PutUint16(ethernet[12:], uint16(header.IPv4ProtocolNumber))

	frame := append(append(make([][]byte, 0, 8), head[:]), parts...)
	_ = t.raw.Control(func(fd uintptr) { // fails only once the tap is closed
		if _, err := unix.Writev(int(fd), frame); err == nil {
			t.written.Add(int64(size))
		}
	})
}

// writeDatagram sends the box a UDP datagram. Its checksum is left out, as IPv4 allows.
func (t *tap) writeDatagram(from, to netip.AddrPort, payload []byte) {
	head := datagramHeader(from, to, len(payload))
	t.write(stack.GSO{}, len(head), head, payload)
}

// writeUnreachable tells the box that its datagram from box to remote found no listener.
func (t *tap) writeUnreachable(box, remote netip.AddrPort) {
	message := header.ICMPv4(append(make([]byte, header.ICMPv4MinimumSize), datagramHeader(box, remote, 0)...))
	message.SetType(header.ICMPv4DstUnreachable)
	message.SetCode(header.ICMPv4PortUnreachable)
	message.SetChecksum(^checksum.Checksum(message, 0))
	head := ipHeader(header.ICMPv4ProtocolNumber, gateway, box.Addr(), len(message))
	t.write(stack.GSO{}, len(head), head, message)
}

func datagramHeader(from, to netip.AddrPort, payloadSize int) []byte {
	size := header.UDPMinimumSize + payloadSize
	udp := make(header.UDP, header.UDPMinimumSize)
	udp.Encode(&header.UDPFields{SrcPort: from.Port(), DstPort: to.Port(), Length: uint16(size)})
	return append(ipHeader(header.UDPProtocolNumber, from.Addr(), to.Addr(), size), udp...)
}

// lastPacketID keeps datagrams apart if the box fragments them for a bridge of its own.
var lastPacketID atomic.Uint32

func ipHeader(protocol tcpip.TransportProtocolNumber, from, to netip.Addr, payloadSize int) []byte {
	ip := make(header.IPv4, header.IPv4MinimumSize, header.IPv4MinimumSize+header.UDPMinimumSize)
	ip.Encode(&header.IPv4Fields{
		TotalLength: uint16(header.IPv4MinimumSize + payloadSize),
		ID:          uint16(lastPacketID.Add(1)),
		TTL:         64,
		Protocol:    uint8(protocol),
		SrcAddr:     tcpip.AddrFrom4(from.As4()),
		DstAddr:     tcpip.AddrFrom4(to.As4()),
	})
	ip.SetChecksum(^ip.CalculateChecksum())
	return ip
}

func fromStackAddress(addr tcpip.Address) netip.Addr { return netip.AddrFrom4(addr.As4()) }
