package network

import (
	"fmt"
	"math/rand"
	"net/netip"

	"gvisor.dev/gvisor/pkg/buffer"
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"gvisor.dev/gvisor/pkg/tcpip/transport/icmp"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
	"gvisor.dev/gvisor/pkg/tcpip/transport/udp"
)

const nicID = 1

// netstack is the TCP/IP stack of one box. It answers for every address.
type netstack struct {
	*stack.Stack
	endpoint *linkEndpoint
}

func (l *Link) newStack() (*netstack, error) {
	s := &netstack{
		Stack: stack.New(stack.Options{
			NetworkProtocols:   []stack.NetworkProtocolFactory{ipv4.NewProtocol},
			TransportProtocols: []stack.TransportProtocolFactory{tcp.NewProtocol, udp.NewProtocol, icmp.NewProtocol4},
			DefaultIPTables:    func(tcpip.Clock, *rand.Rand) *stack.IPTables { return new(stack.IPTables) },
		}),
		endpoint: &linkEndpoint{tap: &l.tap},
	}
	for _, err := range []tcpip.Error{
		s.SetTransportProtocolOption(tcp.ProtocolNumber, &tcpip.TCPSendBufferSizeRangeOption{Min: tcp.MinBufferSize, Default: narrowBuffer, Max: wideBuffer}),
		s.SetTransportProtocolOption(tcp.ProtocolNumber, &tcpip.TCPReceiveBufferSizeRangeOption{Min: tcp.MinBufferSize, Default: narrowBuffer, Max: wideBuffer}),
		// The tap neither delays nor reorders. TIME-WAIT would only hold memory that no limit counts,
		// and timed loss detection would mistake a busy scheduler for loss.
		s.SetTransportProtocolOption(tcp.ProtocolNumber, new(tcpip.TCPTimeWaitTimeoutOption(0))),
		s.SetTransportProtocolOption(tcp.ProtocolNumber, new(tcpip.TCPRecovery(0))),
		s.CreateNIC(nicID, s.endpoint),
		s.SetPromiscuousMode(nicID, true),
		s.SetSpoofing(nicID, true),
		s.AddProtocolAddress(nicID, tcpip.ProtocolAddress{
			Protocol:          ipv4.ProtocolNumber,
			AddressWithPrefix: tcpip.AddrFrom4(gateway.As4()).WithPrefix(),
		}, stack.AddressProperties{}),
	} {
		if err != nil {
			s.Destroy()
			return nil, fmt.Errorf("starting the network stack: %s", err)
		}
	}
	s.SetRouteTable([]tcpip.Route{{Destination: header.IPv4EmptySubnet, NIC: nicID}})
	s.SetTransportProtocolHandler(tcp.ProtocolNumber, tcp.NewForwarder(s.Stack, narrowBuffer, l.host.limits.halfOpen, l.handleConnection).HandlePacket)
	s.SetTransportProtocolHandler(udp.ProtocolNumber, l.handleDatagram)
	return s, nil
}

// deliver copies packet into the stack.
func (s *netstack) deliver(packet []byte) {
	pkt := stack.NewPacketBuffer(stack.PacketBufferOptions{Payload: buffer.MakeWithData(packet)})
	s.endpoint.dispatcher.DeliverNetworkPacket(ipv4.ProtocolNumber, pkt)
	pkt.DecRef()
}

// ends gives the two addresses of a flow that the box began.
func ends(id stack.TransportEndpointID) (box, remote netip.AddrPort) {
	return netip.AddrPortFrom(fromStackAddress(id.RemoteAddress), id.RemotePort),
		netip.AddrPortFrom(fromStackAddress(id.LocalAddress), id.LocalPort)
}

// linkEndpoint shows the tap to the stack as a link that carries bare IP packets and offloads
// checksums and segmentation. gVisor's own fdbased endpoint would block a thread for each box.
type linkEndpoint struct {
	tap        *tap
	dispatcher stack.NetworkDispatcher
}

var _ stack.GSOEndpoint = (*linkEndpoint)(nil)

func (e *linkEndpoint) WritePackets(packets stack.PacketBufferList) (int, tcpip.Error) {
	for _, pkt := range packets.AsSlice() {
		e.tap.write(pkt.GSOOptions, pkt.HeaderSize(), pkt.AsSlices()...)
	}
	return packets.Len(), nil
}

func (e *linkEndpoint) Capabilities() stack.LinkEndpointCapabilities {
	return stack.CapabilityRXChecksumOffload
}

func (e *linkEndpoint) Attach(dispatcher stack.NetworkDispatcher) { e.dispatcher = dispatcher }
func (e *linkEndpoint) IsAttached() bool                          { return e.dispatcher != nil }
func (e *linkEndpoint) MTU() uint32                               { return mtu }
func (e *linkEndpoint) GSOMaxSize() uint32                        { return maxPacketSize }
func (e *linkEndpoint) SupportedGSO() stack.SupportedGSO          { return stack.HostGSOSupported }
func (e *linkEndpoint) MaxHeaderLength() uint16                   { return 0 }
func (e *linkEndpoint) LinkAddress() tcpip.LinkAddress            { return "" }
func (e *linkEndpoint) ARPHardwareType() header.ARPHardwareType   { return header.ARPHardwareNone }
func (e *linkEndpoint) ParseHeader(*stack.PacketBuffer) bool      { return true }
func (e *linkEndpoint) AddHeader(*stack.PacketBuffer)             {}
func (e *linkEndpoint) SetMTU(uint32)                             {}
func (e *linkEndpoint) SetLinkAddress(tcpip.LinkAddress)          {}
func (e *linkEndpoint) SetOnCloseAction(func())                   {}
func (e *linkEndpoint) Wait()                                     {}
func (e *linkEndpoint) Close()                                    {}
