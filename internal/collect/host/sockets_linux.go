package host

import (
	"encoding/binary"
	"net/netip"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// socket is a listener, with its own address or path, or one end of a
// connection, with the other end's.
type socket struct {
	listens bool
	address netip.AddrPort
	local   bool // the address is this machine's
	path    string
}

// The numbers of sock_diag(7) that package unix lacks.
const (
	stateEstablished, stateConnecting, stateListen = 1, 2, 10
	showName, showPeer                             = 1, 4
	attributeName, attributePeer                   = 0, 2
	inetRequestSize, inetSize                      = 56, 72
	unixRequestSize, unixSize                      = 24, 16
)

// listSockets returns the TCP and Unix sockets of this network namespace, by
// inode. /proc/net would name no Unix socket's peer, and would spend its time on
// the thousands of closed connections that a service without a pool leaves.
func listSockets() map[uint32]socket {
	sockets := map[uint32]socket{}
	addUnixSockets(sockets) // first, as they are quickly listed
	for _, family := range []byte{unix.AF_INET, unix.AF_INET6} {
		request := make([]byte, inetRequestSize)
		request[0], request[1] = family, unix.IPPROTO_TCP
		dumpSockets(request, inetSize, func(m []byte) {
			own, peer := inetAddress(family, m[8:24], m[4:]), inetAddress(family, m[24:40], m[6:])
			s := socket{address: peer, local: peer.Addr().IsLoopback() || peer.Addr() == own.Addr()}
			if m[1] == stateListen {
				s = socket{listens: true, address: own, local: true}
			}
			sockets[binary.NativeEndian.Uint32(m[68:])] = s
		})
	}
	delete(sockets, 0) // those that no process holds yet
	return sockets
}

func inetAddress(family byte, ip, port []byte) netip.AddrPort {
	if family == unix.AF_INET {
		ip = ip[:4]
	}
	address, _ := netip.AddrFromSlice(ip)
	return netip.AddrPortFrom(address.Unmap(), binary.BigEndian.Uint16(port))
}

func addUnixSockets(sockets map[uint32]socket) {
	request := make([]byte, unixRequestSize)
	request[0] = unix.AF_UNIX
	binary.NativeEndian.PutUint32(request[12:], showName|showPeer)
	paths, peers := map[uint32]string{}, map[uint32]uint32{}
	dumpSockets(request, unixSize, func(m []byte) {
		inode := binary.NativeEndian.Uint32(m[4:])
		for rest := m[unixSize:]; len(rest) >= unix.SizeofRtAttr; {
			size, kind := int(binary.NativeEndian.Uint16(rest)), binary.NativeEndian.Uint16(rest[2:])
			if size < unix.SizeofRtAttr || size > len(rest) {
				break
			}
			if value := rest[unix.SizeofRtAttr:size]; kind == attributeName {
				paths[inode] = strings.TrimRight(string(value), "\x00")
			} else if kind == attributePeer && len(value) == 4 {
				peers[inode] = binary.NativeEndian.Uint32(value)
			}
			rest = rest[min((size+3)&^3, len(rest)):]
		}
		if m[2] == stateListen && paths[inode] != "" {
			sockets[inode] = socket{listens: true, path: paths[inode]}
		}
	})
	for inode, peer := range peers {
		if paths[peer] != "" {
			sockets[inode] = socket{path: paths[peer]}
		}
	}
}

// dumpSockets asks the kernel for the listening and connected sockets of one
// family. Where it will not say, there are none.
func dumpSockets(request []byte, size int, each func(message []byte)) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	binary.NativeEndian.PutUint32(request[4:], 1<<stateEstablished|1<<stateConnecting|1<<stateListen)
	header := make([]byte, unix.SizeofNlMsghdr)
	binary.NativeEndian.PutUint32(header, uint32(len(header)+len(request)))
	binary.NativeEndian.PutUint16(header[4:], unix.SOCK_DIAG_BY_FAMILY)
	binary.NativeEndian.PutUint16(header[6:], unix.NLM_F_REQUEST|unix.NLM_F_DUMP)
	if _, err := unix.Write(fd, append(header, request...)); err != nil {
		return
	}
	buffer := make([]byte, 32<<10)
	for {
		// The kernel fills the next reply as each is read, so none is waited for.
		n, _, err := unix.Recvfrom(fd, buffer, unix.MSG_DONTWAIT)
		if err != nil {
			return
		}
		messages, _ := syscall.ParseNetlinkMessage(buffer[:n])
		for _, m := range messages {
			if m.Header.Type != unix.SOCK_DIAG_BY_FAMILY || len(m.Data) < size {
				return // the end, or a refusal
			}
			each(m.Data)
		}
	}
}
