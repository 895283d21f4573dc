package host

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
)

// listeners returns every process that holds a listening TCP socket whose
// address is wanted. gopsutil names only one holder of a shared socket.
func listeners(wanted func(netip.AddrPort) bool) []int {
	sockets := map[uint32]bool{}
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		addListeners(sockets, table, wanted)
	}
	return holdersOf(sockets)
}

// addListeners reads a table up to its first connection. The kernel lists the
// listeners first, and after a load test the rest is tens of thousands of lines.
func addListeners(sockets map[uint32]bool, table string, wanted func(netip.AddrPort) bool) {
	const heading, listening = "st", "0A"
	file, err := os.Open(table)
	if err != nil {
		return
	}
	defer func() { _ = file.Close() }() // it was only read
	for lines := bufio.NewScanner(file); lines.Scan(); {
		switch fields := strings.Fields(lines.Text()); {
		case len(fields) < 10 || fields[3] == heading:
		case fields[3] != listening:
			return
		case wanted(parseSocketAddress(fields[1])):
			inode, _ := strconv.ParseUint(fields[9], 10, 32)
			sockets[uint32(inode)] = true
		}
	}
}

// unixListeners returns every process that listens on the Unix socket at a path.
func unixListeners(path string) []int {
	wanted, err := os.Stat(path)
	sockets := map[uint32]bool{}
	for inode, s := range listSockets() {
		if !s.listens || s.path == "" {
			continue
		}
		// Either path may lead through a link, as /var/run does.
		if file, _ := os.Stat(s.path); s.path == path || err == nil && os.SameFile(file, wanted) {
			sockets[inode] = true
		}
	}
	return holdersOf(sockets)
}

func holdersOf(sockets map[uint32]bool) []int {
	if len(sockets) == 0 {
		return nil
	}
	var pids []int
	for pid := range everyProcess {
		if slices.ContainsFunc(socketsOf(pid), func(inode uint32) bool { return sockets[inode] }) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// parseSocketAddress reads "0100007F:1F90", whose address is in words of the
// machine's byte order. It returns the zero value for anything else.
func parseSocketAddress(text string) netip.AddrPort {
	addressHex, portHex, _ := strings.Cut(text, ":")
	raw, addressErr := hex.DecodeString(addressHex)
	port, portErr := strconv.ParseUint(portHex, 16, 16)
	if addressErr != nil || portErr != nil {
		return netip.AddrPort{}
	}
	for i := 0; i+4 <= len(raw); i += 4 {
		binary.NativeEndian.PutUint32(raw[i:], binary.BigEndian.Uint32(raw[i:]))
	}
	address, _ := netip.AddrFromSlice(raw)
	return netip.AddrPortFrom(address, uint16(port))
}
